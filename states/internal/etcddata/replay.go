package etcddata

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/coreos/go-semver/semver"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/auth"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3alarm"
	"go.etcd.io/etcd/server/v3/etcdserver/apply"
	"go.etcd.io/etcd/server/v3/lease"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"

	"orchd/modules/etcd"
)

// Recover makes the database at path from a copy of a member's folder, and reads it.
//
// It applies the whole log. etcd's --force-new-cluster stops at the last entry that the member knew to be committed,
// and after a power cut that lies before writes which a client has been told are done.
func Recover(folder, path, prefix string) (contents *Contents, err error) {
	err = guarded(func() error {
		if err := copyDatabase(filepath.Join(folder, "snap", "db"), path); err != nil {
			return err
		}
		applied, err := read(path, prefix)
		if err != nil {
			return err
		}
		var entries []raftpb.Entry
		logFault := guarded(func() (err error) {
			entries, err = readLog(filepath.Join(folder, "wal"), applied.Index)
			return err
		})
		if err := edit(path, func(s *store) error { return s.replay(entries) }); err != nil {
			return err
		}
		if contents, err = read(path, prefix); err != nil {
			return err
		}
		contents.LogFault = logFault
		for _, entry := range entries {
			contents.Term, contents.Index = entry.Term, entry.Index
			if err := contents.noteMembership(entry); err != nil {
				return err
			}
		}
		return nil
	})
	return contents, err
}

// readLog returns the entries that come after the applied one.
func readLog(folder string, applied uint64) ([]raftpb.Entry, error) {
	marks, err := wal.ValidSnapshotEntries(silent, folder)
	if err != nil {
		return nil, err
	}
	if marks = slices.DeleteFunc(marks, func(mark walpb.Snapshot) bool { return mark.Index > applied }); len(marks) == 0 {
		return nil, errors.New("it does not reach back to the database")
	}
	mark := marks[len(marks)-1]
	log, err := wal.OpenForRead(silent, folder, mark)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	_, _, entries, err := log.ReadAll()
	if err != nil {
		return nil, err
	}
	// ReadAll leaves no gap after the mark.
	if mark.Index+uint64(len(entries)) < applied {
		return nil, errors.New("it ends before the database does")
	}
	return entries[applied-mark.Index:], nil
}

func (c *Contents) noteMembership(entry raftpb.Entry) error {
	var change raftpb.ConfChange
	if entry.Type != raftpb.EntryConfChange {
		return nil
	}
	if err := change.Unmarshal(entry.Data); err != nil {
		return err
	}
	i := slices.IndexFunc(c.Members, func(m etcd.Member) bool { return m.ID == etcd.ID(change.NodeID) })
	switch {
	case change.Type == raftpb.ConfChangeRemoveNode && i >= 0:
		c.Members = slices.Delete(c.Members, i, i+1)
	case change.Type == raftpb.ConfChangeAddNode && i >= 0:
		c.Members[i].Learner = false
	case (change.Type == raftpb.ConfChangeAddNode || change.Type == raftpb.ConfChangeAddLearnerNode) && i < 0:
		return c.noteMember(change.Context)
	}
	return nil
}

// A store is a database that is open for writing, as in a member that does not lead: no lease expires.
type store struct {
	backend backend.Backend
	leases  lease.Lessor
	kv      mvcc.KV
	alarms  *v3alarm.AlarmStore
}

// unversioned keeps the leases from writing what an older etcd does not know.
type unversioned struct{}

func (unversioned) Version() *semver.Version { return nil }

// outsideRaft fills the headers of answers that nobody reads.
type outsideRaft struct{ apply.RaftStatusGetter }

func (outsideRaft) MemberID() types.ID { return 0 }
func (outsideRaft) Term() uint64       { return 0 }

func edit(path string, change func(*store) error) (err error) {
	config := backend.DefaultBackendConfig(silent)
	config.Path, config.MmapSize, config.UnsafeNoFsync = path, 1<<20, true
	s := &store{backend: backend.New(config)}
	defer func() { err = errors.Join(err, s.backend.Close()) }()
	s.leases = lease.NewLessor(silent, s.backend, unversioned{}, lease.LessorConfig{})
	defer s.leases.Stop()
	s.kv = mvcc.NewStore(silent, s.backend, s.leases, mvcc.StoreConfig{})
	defer s.kv.Close()
	if s.alarms, err = v3alarm.NewAlarmStore(silent, schema.NewAlarmBackend(silent, s.backend)); err != nil {
		return err
	}
	return change(s)
}

// replay hands the entries that change keys to etcd's own code. A request that fails here has failed on every member.
func (s *store) replay(entries []raftpb.Entry) error {
	tokens, err := auth.NewTokenProvider(silent, "", nil, 0)
	if err != nil {
		return err
	}
	users := auth.NewAuthStore(silent, schema.NewAuthBackend(silent, s.backend), tokens, 0)
	defer users.Close()
	const noQuota = -1
	applier := apply.NewUberApplier(silent, s.backend, s.kv, s.alarms, users, s.leases, membership.NewCluster(silent), outsideRaft{}, nil, nil, time.Hour, false, noQuota)
	for _, entry := range entries {
		var r pb.InternalRaftRequest
		// What does not parse is of the old API, in which members say who they are.
		if entry.Type != raftpb.EntryNormal || r.Unmarshal(entry.Data) != nil {
			continue
		}
		if r.Put != nil || r.DeleteRange != nil || r.Txn != nil || r.LeaseGrant != nil || r.LeaseRevoke != nil || r.Alarm != nil {
			applier.Apply(&r)
		}
	}
	return nil
}
