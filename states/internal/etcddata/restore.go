package etcddata

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/pkg/v3/traceutil"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
)

// verifyChecksum checks the SHA-256 that etcd appends to a snapshot.
func verifyChecksum(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	hash := sha256.New()
	if _, err := io.CopyN(hash, file, max(0, info.Size()-sha256.Size)); err != nil {
		return err
	}
	if want, err := io.ReadAll(file); err != nil || !bytes.Equal(hash.Sum(nil), want) {
		return errors.Join(errors.New("it is neither a backup nor a whole snapshot of etcd, whose checksum would match"), err)
	}
	return nil
}

// Tidy readies the database at path for a new cluster. It drops the history, the alarms of the old members, and these keys.
func Tidy(path string, keys ...string) error {
	return guarded(func() error {
		return edit(path, func(s *store) error {
			for _, alarm := range s.alarms.Get(0) {
				s.alarms.Deactivate(types.ID(alarm.MemberID), alarm.Alarm)
			}
			for _, key := range keys {
				s.kv.DeleteRange([]byte(key), nil)
			}
			done, err := s.kv.Compact(traceutil.TODO(), s.kv.Rev())
			if err != nil && !errors.Is(err, mvcc.ErrCompacted) {
				return err
			}
			<-done
			return s.backend.Defrag()
		})
	})
}

// A Founding describes a new cluster. Equal ones give members that belong together.
type Founding struct {
	// Token decides the IDs of the cluster and its members, so that no old member is taken for a new one.
	Token string
	// Peers is as etcd's --initial-cluster.
	Peers string
	// Time decides the revision.
	Time time.Time
}

// revisionAfter grows with the clock, and far faster than a cluster can write. So it is ahead of whatever a client has
// seen, also when one backup is restored twice; and of two clusters, the later one has the higher revision.
func (f Founding) revisionAfter(revision int64) int64 {
	const perMillisecond = 100
	return max(f.Time.UnixMilli()*perMillisecond, revision+LeastBump)
}

// LeastBump is by how much a Founding raises the revision even where the clock would not.
const LeastBump = 1_000_000

// IsFounded reports whether a revision is so high that only a Founding can have led to it.
func IsFounded(revision int64) bool { return revision > 1e14 }

// Restore makes the data folder of one member from the database at path. Every watch from before has to list again.
func (f Founding) Restore(path, folder, name string, peerURLs []string) error {
	return guarded(func() error {
		contents, err := read(path, "")
		if err != nil {
			return err
		}
		return snapshot.NewV3(silent).Restore(snapshot.RestoreConfig{
			SnapshotPath: path, SkipHashCheck: true, OutputDataDir: folder, Name: name, PeerURLs: peerURLs,
			InitialCluster: f.Peers, InitialClusterToken: f.Token,
			RevisionBump: uint64(f.revisionAfter(contents.Revision) - contents.Revision), MarkCompacted: true,
		})
	})
}
