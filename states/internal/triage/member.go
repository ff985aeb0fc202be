package triage

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"orchd/modules/etcd"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/backupstate"
	"orchd/states/internal/etcddata"
	"orchd/states/site"
)

// A member is how etcd stands on one control plane.
type member struct {
	access *Access
	// folder is empty if there is no database on the disk.
	folder string
	// unstartable says that a rescue has tried every manifest.
	unstartable bool
	// condemned says that a rescue has stopped it for being corrupt, which its files alone do not show.
	condemned bool

	// silence is why it does not answer.
	silence          error
	answers, quorate bool
	id               etcd.ID
	// data is nil if there is none, or none that could be read.
	data *etcddata.Contents
	// sealed says that an alarm keeps its objects from being read.
	sealed bool
	// damage is why its files are of no use, and unknown why nobody can tell.
	damage, unknown error
	// hash is of its data at a revision that all have. It is zero where they cannot be compared.
	hash uint32
}

const (
	talkTimeout   = time.Minute
	quorumTimeout = 5 * time.Second
	// settled is for how long a member must have run to show that it could open its files.
	settled = 20 * time.Second
	corrupt = "CORRUPT"
)

func (m *machine) prefix() string { return m.pods[layout.APIServer].Flags["etcd-prefix"] }

func (m *machine) examineMember(ctx context.Context, s *site.Site) {
	process, own := m.pods[layout.Etcd], &m.member
	if own.silence = process.fault; own.silence == nil {
		own.access, own.silence = Reach(ctx, s, m.Host)
	}
	if own.access != nil {
		talking, cancel := context.WithTimeout(ctx, talkTimeout)
		defer cancel()
		own.silence = own.access.Cluster().Talk(talking, func(line etcd.Line) error { return own.ask(talking, line, m.prefix()) })
		if own.answers = own.silence == nil; own.answers {
			return
		}
	}
	own.quorate, own.data = false, nil
	if own.folder == "" {
		if process.age >= settled && process.healthy {
			own.unknown = errors.New("it runs on files that have been deleted")
		}
		return
	}
	scratch, err := backupstate.Scratch(s.StateDir())
	if err == nil {
		defer os.RemoveAll(scratch)
		own.data, err = Recover(ctx, s.SSH(m.Host), own.folder, filepath.Join(scratch, "db"), m.prefix())
	}
	// A copy of files that are being written proves nothing against them.
	switch inUse := process.age >= settled; {
	case err == nil && inUse:
		own.data.LogFault = nil
	case err == nil:
	case errors.Is(err, etcddata.ErrDamaged) && !inUse:
		own.data, own.damage = nil, err
	default:
		own.data, own.unknown = nil, err
	}
}

func (m *member) ask(ctx context.Context, line etcd.Line, prefix string) error {
	status, err := line.Status(ctx, "")
	if err != nil {
		return err
	}
	m.id, m.data = line.Self, &etcddata.Contents{
		Members: line.Members, Revision: status.Header.Revision, Version: status.Version, Size: status.DbSizeInUse, Objects: etcddata.NewObjects(prefix),
	}
	if m.data.Alarms, err = Alarms(ctx, line); err == nil {
		m.quorate = true
	}
	if m.sealed = strings.Contains(strings.Join(status.Errors, " "), corrupt); m.sealed {
		return nil
	}
	for _, key := range etcddata.Telling {
		if err := m.list(ctx, line, key); err != nil {
			return err
		}
	}
	// One of each shows whether a cluster is installed, and whether it encrypts.
	for _, key := range append([]string{"secrets/"}, etcddata.Installed...) {
		if err := m.list(ctx, line, key, clientv3.WithLimit(1)); err != nil {
			return err
		}
	}
	return nil
}

func (m *member) list(ctx context.Context, line etcd.Line, key string, options ...clientv3.OpOption) error {
	answer, err := line.Get(ctx, m.data.InEtcd(key), append(options, clientv3.WithPrefix(), clientv3.WithSerializable())...)
	if err == nil {
		for _, entry := range answer.Kvs {
			m.data.Note(entry)
		}
	}
	return err
}

// Alarms goes through the log, so it answers only with a quorum; but unlike a read, also under every alarm.
func Alarms(ctx context.Context, line etcd.Line) (alarms []etcd.Alarm, err error) {
	ctx, cancel := context.WithTimeout(ctx, quorumTimeout)
	defer cancel()
	answer, err := line.AlarmList(clientv3.WithRequireLeader(ctx))
	if err != nil {
		return nil, err
	}
	for _, alarm := range answer.Alarms {
		alarms = append(alarms, etcd.Alarm{Member: etcd.ID(alarm.MemberID), Kind: alarm.Alarm.String()})
	}
	return alarms, nil
}

// allObjects returns the names of all that a member holds.
func (m *member) allObjects(ctx context.Context) (etcddata.Objects, error) {
	if !m.answers {
		return m.data.Objects, nil
	}
	ctx, cancel := context.WithTimeout(ctx, talkTimeout)
	defer cancel()
	names := member{data: &etcddata.Contents{Objects: etcddata.NewObjects(m.data.InEtcd(""))}}
	return names.data.Objects, m.access.Cluster().Talk(ctx, func(line etcd.Line) error { return names.list(ctx, line, "", clientv3.WithKeysOnly()) })
}

// compareData gives each of the members its hash, if all give one for the same stretch of history.
func compareData(ctx context.Context, machines []*machine) (compared bool) {
	ctx, cancel := context.WithTimeout(ctx, talkTimeout)
	defer cancel()
	var revision int64 // Under an alarm nothing is written, so each is asked for its last.
	if !slices.ContainsFunc(machines, func(m *machine) bool { return m.member.sealed }) {
		revision = slices.MinFunc(machines, func(a, b *machine) int { return int(a.member.data.Revision - b.member.data.Revision) }).member.data.Revision
	}
	answers := make([]*clientv3.HashKVResponse, len(machines))
	for i, m := range machines {
		err := m.member.access.Cluster().Talk(ctx, func(line etcd.Line) (err error) {
			answers[i], err = line.HashKV(ctx, "", revision)
			return err
		})
		if err != nil || answers[i].CompactRevision != answers[0].CompactRevision {
			return false
		}
	}
	for i, m := range machines {
		m.member.hash = answers[i].Hash
	}
	return true
}

// hasCluster reports whether a cluster's objects are in it.
func (m *member) hasCluster() bool { return m.data != nil && (m.sealed || !m.data.Blank()) }

// isKin reports whether both are of one cluster: a rebuilt one has none of the old IDs.
func (m *member) isKin(other *member) bool {
	return slices.ContainsFunc(m.data.Members, func(a etcd.Member) bool {
		return slices.ContainsFunc(other.data.Members, func(b etcd.Member) bool { return a.ID == b.ID })
	})
}

// entryIn finds the host's member in a list.
func (m *machine) entryIn(members []etcd.Member) (etcd.Member, bool) {
	addresses := append(etcd.URLHosts(strings.Split(m.pods[layout.Etcd].Flags["initial-advertise-peer-urls"], ",")), m.Name, m.Address, m.Facts[AddressFact])
	i := slices.IndexFunc(members, func(entry etcd.Member) bool {
		return etcd.Overlap(entry.PeerHosts(), addresses) || entry.Name == m.nodeName()
	})
	if i < 0 {
		return etcd.Member{}, false
	}
	return members[i], true
}

// blamesData matches the last words of a member that cannot start from its files.
var blamesData = regexp.MustCompile(`(?i)\bwal\b|walpb|snapshot|bolt|freelist|corrupt|\bcrc\b|tocommit|out of range|inconsisten|permanently removed`)

// failing says why a member whose data can be read will not go on with it, if so.
func (m *machine) failing() string {
	switch own, process := m.member, m.pods[layout.Etcd]; {
	case own.folder == "":
		return "its files have been deleted, and it still holds them open. Do not restart it or reboot: orchd first copies what it has"
	case own.folder != path.Join(m.dataDir(), "member"):
		return "an earlier rescue has stopped half way through swapping its folder"
	case own.answers:
	case own.data.LogFault != nil:
		return "its log is " + own.data.LogFault.Error()
	case process.age < settled && blamesData.MatchString(process.words):
		return "it cannot start from its files: " + process.words
	case process.age < settled && own.unstartable:
		return "it has started under no manifest that the last rescue tried"
	}
	return ""
}
