package etcdstate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func etcdSnapshotKind(s *site.Site) kit.Kind {
	saving := new(sync.Mutex)
	return kit.Kind{
		Name: "etcd.snapshot",
		Doc:  "Saves a verified etcd snapshot in the state folder of the admin node, once in a run.",
		New:  func() state.State { return &snapshot{site: s, saving: saving, Keep: 5, Timeout: 10 * time.Minute} },
	}
}

type snapshot struct {
	Keep    int           `yaml:"keep" doc:"How many of this orchestration's snapshots of this cluster to keep, pinned ones aside."`
	Pin     bool          `yaml:"pin" doc:"Never rotate this snapshot away."`
	Timeout time.Duration `yaml:"timeout" doc:"How long the download may take."`

	site   *site.Site
	saving *sync.Mutex // shared by all steps, so that those that run at once save one snapshot
}

func (s *snapshot) Validate() error {
	if s.Keep < 1 {
		return fmt.Errorf("keep must be at least 1, not %d", s.Keep)
	}
	return kit.Positive("timeout", s.Timeout)
}

func (s *snapshot) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	snapshots, path, err := s.look(ctx, call)
	if err != nil {
		return state.Verdict{}, err
	}
	if path != "" {
		return kit.Satisfied("already saved " + path)
	}
	return state.Verdict{Note: "save a snapshot in " + snapshots.dir}, nil
}

// look returns the cluster's snapshotStore, and this run's snapshot if there is one.
func (s *snapshot) look(ctx context.Context, call *state.Call) (snapshotStore, string, error) {
	ctx, cancel := context.WithTimeout(ctx, min(s.Timeout, patience))
	defer cancel()
	membership, err := confirmedMembership(ctx, s.site, call)
	if err != nil {
		return snapshotStore{}, "", err
	}
	snapshots := snapshotsOf(s.site, membership.ClusterID, call.Run.Orchestration)
	path, err := snapshots.find(call.Run.ID, s.Pin)
	return snapshots, path, err
}

func (s *snapshot) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	s.saving.Lock()
	defer s.saving.Unlock()
	snapshots, path, err := s.look(ctx, call)
	if err != nil {
		return state.Outcome{}, err
	}
	if path != "" {
		return state.Outcome{Changed: call.Repeat, Note: "already saved " + path}, nil
	}
	if err := os.MkdirAll(snapshots.dir, 0o700); err != nil {
		return state.Outcome{}, err
	}
	path = snapshots.path(time.Now(), call.Run.ID, s.Pin)
	size, err := s.save(ctx, call, path)
	if err != nil {
		return state.Outcome{}, err
	}
	if err := snapshots.rotate(s.Keep, path); err != nil {
		call.Warn("old etcd snapshots were not removed: %v", err)
	}
	return state.Outcome{Changed: true, Note: fmt.Sprintf("saved %s (%.1f MiB)", path, float64(size)/(1<<20))}, nil
}

// save starts over after a blip, but not for ever: a download is a load on etcd.
func (s *snapshot) save(ctx context.Context, call *state.Call, path string) (size int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	retries, stop := context.WithTimeout(ctx, patience)
	defer stop()
	err = site.Poll(retries, call, func() error {
		membership, err := s.site.Membership(ctx)
		if err != nil {
			return err
		}
		size, err = membership.Cluster.SaveSnapshot(ctx, membership.Roster, path)
		if _, onDisk := errors.AsType[*fs.PathError](err); onDisk {
			return state.Permanent(err)
		}
		return err
	})
	return size, err
}
