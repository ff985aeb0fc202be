package rescuestate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sync/errgroup"

	"orchd/engine/state"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/backupstate"
	"orchd/states/internal/etcddata"
	"orchd/states/internal/kit"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

func rescueRecoveredKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name: "rescue.recovered",
		Doc:  "Makes the database of the new etcd cluster on the admin node: from the survivor with the newest log, or without one from the backup.",
		New:  func() state.State { return &recovered{step: step{s, triage.Found, "make the new cluster's database"}} },
	}
}

type recovered struct {
	backupstate.Source `yaml:",inline"`
	step
}

func (r *recovered) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	// What earlier runs have left there is a copy of what the hosts or a backup hold.
	if err := errors.Join(os.RemoveAll(filepath.Dir(r.workDir(call))), os.MkdirAll(r.workDir(call), 0o700)); err != nil {
		return state.Outcome{}, err
	}
	server, _, _ := triage.ReadPod(ctx, r.site.SSH(getting(call, triage.Found)[0]), layout.APIServer) // a rebuilt host has none
	prefix, database := server.Flags["etcd-prefix"], r.database(call)
	// Whoever holds it has worked on another cluster than this one will be.
	lock := etcddata.NewObjects(prefix).InEtcd(etcddata.LockKey)
	if survivors := getting(call, triage.Survive); len(survivors) > 0 {
		note, err := r.fromNewest(ctx, call, survivors, prefix)
		if err != nil {
			return state.Outcome{}, err
		}
		return changed(note, etcddata.Tidy(database, lock))
	}
	backup, err := r.Open(database, prefix)
	if err != nil {
		return state.Outcome{}, err
	}
	return changed("from "+backup.String(), etcddata.Tidy(database, backup.Data.InEtcd(etcddata.LockKey)))
}

func (r *recovered) fromNewest(ctx context.Context, call *state.Call, survivors []*state.Host, prefix string) (note string, err error) {
	copyOf := func(i int) string { return filepath.Join(r.workDir(call), strconv.Itoa(i)+".db") }
	contents := make([]*etcddata.Contents, len(survivors))
	var copying errgroup.Group
	for i, h := range survivors {
		copying.Go(func() (err error) {
			if folder := h.Facts[triage.FolderFact]; folder != "" {
				contents[i], err = triage.Recover(ctx, r.site.SSH(h), folder, copyOf(i), prefix)
			} else {
				contents[i], err = etcddata.Load(r.snapshotOf(call, h), copyOf(i), prefix)
			}
			if errors.Is(err, etcddata.ErrDamaged) {
				call.Warn("the data of %s is passed over, since it is %v", h.Name, err)
				contents[i], err = nil, nil
			}
			return err
		})
	}
	if err := copying.Wait(); err != nil {
		return "", err
	}
	best := -1
	for i, c := range contents {
		if c != nil && !c.Blank() && (best < 0 || etcddata.Compare(c, contents[best]) > 0) {
			best = i
		}
	}
	if best < 0 {
		return "", state.Permanent(errors.New("no survivor's data can be read; `orchd rescue` looks afresh"))
	}
	return fmt.Sprintf("from %s, at revision %d", survivors[best].Name, contents[best].Revision), os.Rename(copyOf(best), r.database(call))
}
