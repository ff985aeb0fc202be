package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine"
	"orchd/engine/compile"
	"orchd/engine/plan"
	"orchd/engine/state"
	"orchd/orch"
)

// probeTimeout is how long the doctor waits for something to be healthy.
const probeTimeout = 15 * time.Second

func (e *examination) checkSite(ctx context.Context, j *job) {
	if err := e.connect(ctx); err != nil {
		e.checkOverSSH(ctx, err)
		return
	}
	if run, found := e.unfinishedRun(); found {
		e.add("runs", view.CheckFailed, run.blockingError().Error())
	}
	j.Limit = "*" // Every host's roles are wanted, and not just its group.
	hosts, err := e.discover(ctx, j)
	if err != nil {
		e.checkOverSSH(ctx, err)
		return
	}
	e.checkHosts(hosts)
	if e.kube != nil {
		e.checkCluster(ctx, j, hosts)
	}
}

func (e *examination) checkOverSSH(ctx context.Context, cause error) {
	found := e.diagnoseOutage(ctx, cause)
	if found == nil {
		e.add("cluster", view.CheckFailed, fmt.Sprintf("%v; so no host was checked. %s", cause, rescueAdvice(nil)))
		return
	}
	e.add("cluster", view.CheckFailed, cause.Error())
	e.add("diagnosis", view.CheckWarned, rescueAdvice(found))
}

func (e *examination) checkHosts(hosts []*state.Host) {
	reached := 0
	for _, h := range hosts {
		switch {
		case h.Maintenance != "":
			e.add("host "+h.Name, view.CheckWarned, "in maintenance "+h.Maintenance)
		case h.LoginError != "":
			e.add("host "+h.Name, view.CheckFailed, h.LoginError)
		case !h.Up && !h.Spare:
			e.add("host "+h.Name, view.CheckFailed, h.Down)
		case h.Down != "":
			e.add("host "+h.Name, view.CheckWarned, h.Down)
		case h.Unfinished:
			e.add("host "+h.Name, view.CheckWarned, "an earlier run left it cordoned; `orchd run update` finishes it")
		case h.UpdateUnknown != "":
			e.add("host "+h.Name, view.CheckWarned, "cannot tell whether it needs an update: "+h.UpdateUnknown)
		}
		if h.Up && h.LoginError == "" {
			reached++
		}
	}
	switch {
	case len(hosts) == 0:
		e.add("hosts", view.CheckFailed, "there is none; list them under hosts in the config")
	case reached > 0:
		e.pass("hosts", fmt.Sprintf("commands run on %d of %d", reached, len(hosts)))
	}
}

func (e *examination) checkCluster(ctx context.Context, j *job, hosts []*state.Host) {
	everything := &state.Run{Hosts: hosts, Uses: map[string][]*state.Host{}, Steps: func(*state.Host) []state.State { return nil }}
	for _, kind := range e.catalog.Kinds {
		everything.Uses[kind.Name] = hosts
	}
	for _, policy := range e.catalog.Policies {
		everything.Uses[policy.Name] = hosts
	}
	var api, etcd view.Check
	var probes sync.WaitGroup
	probes.Go(func() { api = e.probe(ctx, "API servers", "kube.healthz", everything) })
	probes.Go(func() { etcd = e.probe(ctx, "etcd", "etcd.healthy", everything) })
	permissions := e.probe(ctx, "permissions", "kube.permitted", everything)
	probes.Wait()

	if j.pillar != nil {
		update, p, err := e.wholeUpdate(j, hosts)
		e.judge("update", "compiles for every node", err)
		if err == nil {
			e.runPrechecks(ctx, update, p)
		}
		// A role that is good for updates alone may well be meant so.
		if err == nil && permissions.Result == view.CheckFailed && e.probe(ctx, "", "kube.permitted", update).Result == view.CheckPassed {
			permissions.Result, permissions.Detail = view.CheckWarned, "enough for an update, but "+permissions.Detail
		}
	}
	e.checks = append(e.checks, api, permissions, etcd)
}

// wholeUpdate returns the run and the plan that an update of every node would be.
func (e *examination) wholeUpdate(j *job, hosts []*state.Host) (_ *state.Run, _ *plan.Plan, err error) {
	if j.orchestration, err = compile.Load(BuiltinPrefix+"update.yaml", orch.Files, e.config.Hooks, e.catalog); err != nil {
		return nil, nil, err
	}
	defaults, _ := e.defaultsFor(j.orchestration) // Their faults have been reported.
	defaults = slices.DeleteFunc(defaults, func(arg string) bool { return strings.HasPrefix(arg, "force=") })
	if j.params, err = j.orchestration.Bind(append(defaults, "force=true")); err != nil {
		return nil, nil, err
	}
	p, err := j.compile(hosts, false)
	if err != nil {
		return nil, nil, err
	}
	return engine.NewRun("", time.Now(), hosts, p), p, nil
}

// probe asks a kind that only looks, with its default arguments.
func (e *examination) probe(ctx context.Context, name, kind string, run *state.Run) view.Check {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	i := slices.IndexFunc(e.catalog.Kinds, func(k state.Kind) bool { return k.Name == kind })
	verdict, err := e.catalog.Kinds[i].New().Check(ctx, &state.Call{Run: run, Reporter: logReporter{e.workspace}})
	if err != nil {
		return view.Check{Name: name, Result: view.CheckFailed, Detail: err.Error()}
	}
	return view.Check{Name: name, Result: view.CheckPassed, Detail: verdict.Note}
}

// A logReporter is for work that no journal records.
type logReporter struct{ *workspace }

func (l logReporter) Waiting(format string, args ...any) {
	l.Log.Debug().Msg(l.masker.Mask(fmt.Sprintf(format, args...)))
}

func (l logReporter) Warn(format string, args ...any) { l.warn(fmt.Sprintf(format, args...)) }
