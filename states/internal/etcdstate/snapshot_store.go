package etcdstate

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"orchd/modules/etcd"
	"orchd/states/site"
)

const (
	plainSuffix  = ".db"
	pinnedSuffix = ".pinned.db"
)

// A snapshotStore is the snapshots of one cluster, named etcd-CLUSTER-TIME-RUN+KIND.db, where KIND is the orchestration.
// Neither clusters that share a state folder nor orchestrations may rotate each other's away.
type snapshotStore struct{ dir, prefix, kind string }

func snapshotsOf(s *site.Site, cluster etcd.ID, orchestration string) snapshotStore {
	// The name may hold anything, and must leave room in a file's name.
	kind := fmt.Sprintf("%.100s", strings.ReplaceAll(url.QueryEscape(strings.ReplaceAll(orchestration, " ", "_")), ".", "%2E"))
	return snapshotStore{snapshotDir(s), "etcd-" + cluster.String() + "-", kind}
}

// origin reads the name of a snapshot, or of one that is half written. Those of earlier releases have no kind.
func origin(path string) (run, kind string) {
	_, rest, _ := strings.Cut(filepath.Base(path), "Z-")
	rest, _, _ = strings.Cut(rest, ".")
	run, kind, _ = strings.Cut(rest, "+")
	return run, kind
}

func snapshotDir(s *site.Site) string { return filepath.Join(s.StateDir(), "snapshots") }

// SnapshotOf returns the snapshot of a run, whatever its cluster, or "".
func SnapshotOf(s *site.Site, run string) string {
	path, _ := snapshotStore{dir: snapshotDir(s), prefix: "etcd-"}.find(run, false) // a folder that cannot be read offers none
	return path
}

func (s snapshotStore) path(taken time.Time, run string, pinned bool) string {
	name := s.prefix + taken.UTC().Format("20060102T150405.000Z") + "-" + run
	if s.kind != "" {
		name += "+" + s.kind
	}
	if pinned {
		return filepath.Join(s.dir, name+pinnedSuffix)
	}
	return filepath.Join(s.dir, name+plainSuffix)
}

// list returns the snapshots' paths, oldest first.
func (s snapshotStore) list() ([]string, error) {
	paths, err := s.named(s.prefix)
	return slices.DeleteFunc(paths, func(path string) bool { return !strings.HasSuffix(path, plainSuffix) }), err
}

func (s snapshotStore) named(prefix string) ([]string, error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			paths = append(paths, filepath.Join(s.dir, entry.Name()))
		}
	}
	return paths, err
}

// find returns the snapshot of a run, or "". A pinned one also serves where none is asked for.
func (s snapshotStore) find(run string, pinned bool) (string, error) {
	paths, err := s.list()
	for _, path := range paths {
		if of, _ := origin(path); of == run && (!pinned || strings.HasSuffix(path, pinnedSuffix)) {
			return path, nil
		}
	}
	return "", err
}

// rotate leaves keep snapshots of its kind beside the pinned ones, and removes what killed runs left half written.
// fresh stays even if the clock has been set back.
func (s snapshotStore) rotate(keep int, fresh string) error {
	paths, listErr := s.list()
	partial, partialErr := s.named("." + s.prefix)
	foreign := func(path string) bool { _, kind := origin(path); return kind != s.kind }
	paths, partial = slices.DeleteFunc(paths, foreign), slices.DeleteFunc(partial, foreign)
	errs := []error{listErr, partialErr}
	if !strings.HasSuffix(fresh, pinnedSuffix) {
		keep--
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == fresh || strings.HasSuffix(path, pinnedSuffix) })
	for _, path := range slices.Concat(partial, paths[:max(0, len(paths)-keep)]) {
		errs = append(errs, os.Remove(path))
	}
	return errors.Join(errs...)
}
