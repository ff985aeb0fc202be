package backupstate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func backupSavedKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name: "backup.saved",
		Doc:  "Saves one verified file with etcd's snapshot, the control planes' keys and manifests and the list of hosts, as `backup` in the config says.",
		New:  func() state.State { return &saved{site: s, Timeout: 20 * time.Minute} },
	}
}

type saved struct {
	Timeout time.Duration `yaml:"timeout" doc:"How long it may take."`
	Before  string        `yaml:"before" doc:"A version, which ends the file's name, for a run that saves one before each of several."`

	site *site.Site
}

// patience rides out an election or a blip.
const patience = 30 * time.Second

func (s *saved) Validate() error {
	if strings.Trim(s.Before, "0123456789.") != "" {
		return fmt.Errorf("before must be a version, not %q", s.Before)
	}
	return kit.Positive("timeout", s.Timeout)
}

func (s *saved) id(call *state.Call) string {
	if s.Before == "" {
		return call.Run.ID
	}
	return call.Run.ID + "_before_" + strings.ReplaceAll(s.Before, ".", "_")
}

func (s *saved) Check(_ context.Context, call *state.Call) (state.Verdict, error) {
	backups, err := seriesOf(s.site)
	if err != nil {
		return state.Verdict{}, err
	}
	if _, err := os.Stat(backups.path(s.id(call))); err == nil {
		return kit.Satisfied("already saved " + backups.path(s.id(call)))
	}
	return state.Verdict{Note: "save a backup in " + backups.Dir}, nil
}

func (s *saved) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	backups, err := seriesOf(s.site)
	if err != nil {
		return state.Outcome{}, err
	}
	// The snapshot is not encrypted, so it waits in the state folder.
	scratch := filepath.Join(s.site.StateDir(), "snapshots")
	for _, dir := range []string{backups.Dir, scratch} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return state.Outcome{}, err
		}
		backups.sweep(dir, call.Run.ID)
	}
	about := s.describe(call.Run)
	snapshot, size, err := s.snapshot(ctx, call, filepath.Join(scratch, "."+backups.name(s.id(call))), &about)
	if err != nil {
		return state.Outcome{}, err
	}
	defer snapshot.Close()
	// After the snapshot, since a new encryption key is in place before anything is written with it.
	items, err := s.hostItems(ctx, call)
	if err != nil {
		return state.Outcome{}, err
	}
	path := backups.path(s.id(call))
	items = slices.Insert(items, 0, item{snapshotName, 0o600, io.NewSectionReader(snapshot, 0, size)})
	if size, err = save(path, about, items, backups.Recipients); err != nil {
		return state.Outcome{}, err
	}
	if err := backups.rotate(filepath.Base(path)); err != nil {
		call.Warn("old backups were not removed: %v", err)
	}
	return state.Outcome{Changed: true, Note: fmt.Sprintf("saved %s (%.1f MiB)", path, float64(size)/(1<<20))}, nil
}

func (s *saved) describe(run *state.Run) index {
	client, _ := s.site.Kube() // seriesOf has asked
	about := index{Run: run.ID, Taken: time.Now().UTC().Truncate(time.Second), Cluster: client.ClusterID(), EtcdVersions: map[string]string{}}
	for _, h := range run.Hosts {
		about.Hosts = append(about.Hosts, indexHost{h.Name, h.Address, h.Roles, h.Facts["kubelet_version"]})
	}
	return about
}

// snapshot returns a file that has no name any more.
func (s *saved) snapshot(ctx context.Context, call *state.Call, path string, about *index) (file *os.File, size int64, err error) {
	var membership *site.Membership
	err = kit.Await(ctx, call, patience, func(context.Context) (err error) {
		if membership, err = s.site.Membership(ctx); err == nil {
			size, err = membership.Cluster.SaveSnapshot(ctx, membership.Roster, path)
		}
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	defer os.Remove(path)
	about.EtcdCluster = membership.ClusterID.String()
	for _, member := range membership.Voters() {
		if usage, err := membership.Cluster.Usage(ctx, member); err == nil {
			about.EtcdVersions[member.Name] = usage.Version
		}
	}
	file, err = os.Open(path)
	return file, size, err
}

// hostItems needs one control plane, since they all have the same keys.
func (s *saved) hostItems(ctx context.Context, call *state.Call) (items []item, err error) {
	var missed []string
	whole := false
	for _, h := range call.Run.Hosts {
		if !h.HasRole(state.RoleControlPlane) && !h.HasRole(state.RoleEtcd) {
			continue
		}
		files, err := Files{}, errors.New("it does not answer")
		if h.Up {
			files, err = ReadHost(ctx, s.site.SSH(h), call, h)
		}
		if err != nil {
			missed = append(missed, fmt.Sprintf("%s: %v", h.Name, err))
			continue
		}
		items, whole = append(items, files.items(h.Name)...), whole || h.HasRole(state.RoleControlPlane)
	}
	if !whole {
		return nil, fmt.Errorf("a snapshot alone is no backup, and no control plane gives its keys: %s", strings.Join(missed, "; "))
	}
	for _, why := range missed {
		call.Warn("the backup lacks the files of %s", why)
	}
	return items, ctx.Err()
}
