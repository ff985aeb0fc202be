package hoststate

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func undoNotRepeatedKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "undo.not_repeated",
		Doc:    "Refuses a run that would make, on any host, a change that was rolled back on one.",
		Traits: state.Looks,
		New:    func() state.State { return &undoNotRepeated{site: s} },
	}
}

type undoNotRepeated struct {
	state.Probe
	site *site.Site
}

// An intent is what the run means to do to a host.
type intent struct {
	host.Change
	host    string
	upgrade *pkgUpgraded
}

func intents(run *state.Run) (all []intent) {
	for _, h := range run.HostsWith(state.Disrupts) {
		next := intent{Change: plannedChange(run, h), host: h.Name}
		for _, step := range run.Steps(h) {
			if upgrade, ok := step.(*pkgUpgraded); ok {
				next.upgrade = upgrade
			}
		}
		if len(next.Parts) > 0 || next.upgrade != nil {
			all = append(all, next)
		}
	}
	return all
}

func (u *undoNotRepeated) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	const parallelHosts = 32
	planned := sync.OnceValue(func() []intent { return intents(call.Run) })
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelHosts)
	oldest := time.Now().UTC().Add(-host.UndoAge).Format("20060102") // as the ID of a run begins
	for _, h := range call.Run.Hosts {
		if h.RolledBack >= oldest && len(planned()) > 0 {
			group.Go(func() error { return u.checkAgainst(ctx, h, planned(), oldest) })
		}
	}
	if err := group.Wait(); err != nil {
		return state.Verdict{}, state.Permanent(err)
	}
	return kit.Satisfied("this change has not been rolled back before")
}

// checkAgainst asks the host itself what was rolled back on it: digests of a spec are too telling for its Node.
func (u *undoNotRepeated) checkAgainst(ctx context.Context, h *state.Host, planned []intent, oldest string) error {
	unknown := func(err error) error {
		return fmt.Errorf("cannot tell whether this is the change of run %s, which was rolled back on %s: %w; "+
			"retry_rolled_back=true goes ahead, and so does any run once the annotation %s is gone", h.RolledBack, h.Name, err, kube.RolledBackAnnotation)
	}
	conn := siteMachines{u.site}.connect(h)
	runs, err := host.UndoRuns(ctx, conn)
	if err != nil {
		return unknown(err)
	}
	// Only the latest try of a change counts: one that stayed has shown that the change works.
	var stayed [][]string
	for _, run := range slices.Backward(runs) {
		if run < oldest {
			break
		}
		undo, err := host.ReadUndo(ctx, conn, run)
		if err != nil {
			return unknown(err)
		}
		if undo.Stands() {
			stayed = append(stayed, undo.Parts())
			continue
		}
		for _, failed := range undo.Restorations {
			if len(failed.Upgrades) == 0 && slices.ContainsFunc(stayed, func(parts []string) bool { return slices.Equal(parts, failed.Parts) }) {
				continue
			}
			switch again, err := repeats(ctx, conn, failed, h.Name, planned); {
			case err != nil:
				return unknown(err)
			case again:
				return fmt.Errorf("run %s made this same change, and it was rolled back on %s; "+
					"mend the spec, the file or the package, or try it again with retry_rolled_back=true", run, h.Name)
			}
		}
	}
	return nil
}

// repeats reports whether the run would give any host the change that was taken back on the named one.
func repeats(ctx context.Context, conn connection, failed host.Restoration, name string, planned []intent) (bool, error) {
	// Where the run passes that host by, another group's spec may hold all of the change, and more.
	passedBy := !slices.ContainsFunc(planned, func(i intent) bool { return i.host == name })
	i := slices.IndexFunc(planned, func(i intent) bool {
		includes := !slices.ContainsFunc(failed.Parts, func(part string) bool { return !slices.Contains(i.Parts, part) })
		same := includes && (len(i.Parts) == len(failed.Parts) || passedBy && i.Group != failed.Group)
		return same && (len(failed.Upgrades) == 0 || i.upgrade != nil)
	})
	if i < 0 || len(failed.Upgrades) == 0 {
		return i >= 0 && len(failed.Parts) > 0, nil
	}
	return host.UpgradesAgain(ctx, conn, planned[i].upgrade.Except, failed.Upgrades)
}
