package etcddata

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"

	bolt "go.etcd.io/bbolt"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"

	"orchd/modules/etcd"
)

// Contents is what a member's folder or a snapshot holds.
type Contents struct {
	Members []etcd.Member
	// LogFault is why a member's log cannot be read. The member cannot start, and its last moments are missing.
	LogFault error
	// Term and Index are those of the last entry of the log.
	Term, Index uint64
	Revision    int64
	// Version is the oldest that every member had, such as 3.5.0. It is empty in a cluster that has never worked.
	Version string
	Size    int64
	Alarms  []etcd.Alarm
	Objects
}

// Compare orders the members of one cluster as an election does: the greatest has every write that another has committed.
func Compare(a, b *Contents) int {
	return cmp.Or(cmp.Compare(a.Term, b.Term), cmp.Compare(a.Index, b.Index))
}

// Load copies a snapshot to the database at path, and reads that. prefix is the API servers' --etcd-prefix.
func Load(snapshot, path, prefix string) (contents *Contents, err error) {
	err = guarded(func() error {
		if err := verifyChecksum(snapshot); err != nil {
			return err
		}
		if err := copyDatabase(snapshot, path); err != nil {
			return err
		}
		contents, err = read(path, prefix)
		return err
	})
	return contents, err
}

func read(path, prefix string) (*Contents, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	c := &Contents{Objects: NewObjects(prefix)}
	return c, db.View(func(tx *bolt.Tx) error {
		c.Size = tx.Size()
		meta := tx.Bucket(schema.Meta.Name())
		c.Term, c.Index = number(meta.Get(schema.MetaTermKeyName)), number(meta.Get(schema.MetaConsistentIndexKeyName))
		if cluster := tx.Bucket(schema.Cluster.Name()); cluster != nil {
			c.Version = string(cluster.Get(schema.ClusterClusterVersionKeyName))
		}
		if members := tx.Bucket(schema.Members.Name()); members != nil {
			if err := members.ForEach(func(_, value []byte) error { return c.noteMember(value) }); err != nil {
				return err
			}
		}
		if alarms := tx.Bucket(schema.Alarm.Name()); alarms != nil {
			if err := alarms.ForEach(func(record, _ []byte) error { return c.noteAlarm(record) }); err != nil {
				return err
			}
		}
		if compacted := meta.Get(schema.ScheduledCompactKeyName); compacted != nil {
			c.Revision = mvcc.BytesToRev(compacted).Main
		}
		return tx.Bucket(schema.Key.Name()).ForEach(c.noteRevision)
	})
}

// noteRevision takes the entries of the history, oldest first.
func (c *Contents) noteRevision(revision, value []byte) error {
	var entry mvccpb.KeyValue
	if err := entry.Unmarshal(value); err != nil {
		return fmt.Errorf("an entry of the database: %w", err)
	}
	c.Revision = max(c.Revision, mvcc.BytesToRev(revision).Main)
	if mvcc.IsTombstone(revision) {
		c.forget(string(entry.Key))
	} else {
		c.Note(&entry)
	}
	return nil
}

func (c *Contents) noteMember(record []byte) error {
	var m membership.Member
	if err := json.Unmarshal(record, &m); err != nil {
		return fmt.Errorf("the list of members: %w", err)
	}
	c.Members = append(c.Members, etcd.Member{ID: etcd.ID(m.ID), Name: m.Name, PeerURLs: m.PeerURLs, ClientURLs: m.ClientURLs, Learner: m.IsLearner})
	return nil
}

func (c *Contents) noteAlarm(record []byte) error {
	var alarm pb.AlarmMember
	err := alarm.Unmarshal(record)
	c.Alarms = append(c.Alarms, etcd.Alarm{Member: etcd.ID(alarm.MemberID), Kind: alarm.Alarm.String()})
	return err
}

func number(bigEndian []byte) uint64 {
	if len(bigEndian) != 8 {
		return 0
	}
	return binary.BigEndian.Uint64(bigEndian)
}

// Minor returns 5 for 3.5.0, v3.5.21 and 3.5.21-0, and 0 for what is no version.
func Minor(version string) (minor int) {
	_, _ = fmt.Sscanf(strings.TrimPrefix(version, "v"), "%d.%d", new(int), &minor) // else 0
	return minor
}

// NewestMinor is that of the newest etcd whose files this package can write.
const NewestMinor = 6
