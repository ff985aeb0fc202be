package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"orchd/cmd/orchd/internal/discover"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/compile"
	"orchd/engine/diag"
	"orchd/engine/inventory"
	"orchd/engine/pillar"
	"orchd/engine/plan"
	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/orch"
)

// A job is a Request with its files read: all of a plan but the hosts. One that only looks at hosts has no orchestration.
type job struct {
	Request
	orchestration *compile.Orchestration
	params        compile.Params
	needs         compile.Needs
	pillar        *pillar.Snapshot
	groups        []inventory.Group
	wanted        discover.Wanted
	whereabouts   func(host string) string
	// audit is nil unless discovery was asked for drift or certificates.
	audit *discover.Audit
	// takesBack is the run that a rollback is about, once the hosts are known.
	takesBack string
	// diagnosis is nil unless the orchestration asks for one.
	diagnosis *view.Rescue
}

// connectAndLoad reports a bad file before a bad kubeconfig, since the first needs no cluster to mend.
func (w *workspace) connectAndLoad(ctx context.Context, request Request) (*job, error) {
	var connectErr error
	if w.site == nil {
		connectErr = w.connect(ctx)
	}
	request = w.asUndo(request)
	j, err := w.loadJob(ctx, request, false)
	if err == nil && connectErr != nil && (j.needs.Lock == compile.LockLocal || j.needs.NoHosts && j.needs.Lock == compile.LockNone) {
		w.connectOverSSH(ctx, connectErr)
		return w.loadJob(ctx, request, false) // The first one's kinds have no site.
	}
	return j, cmp.Or(err, connectErr)
}

// loadJob checks the orchestration, its parameters and the pillar. It contacts nothing but the config API, and offline not that.
func (w *workspace) loadJob(ctx context.Context, request Request, offline bool) (*job, error) {
	orchestration, err := compile.Load(request.Orchestration, orch.Files, w.config.Hooks, w.catalog)
	if err != nil {
		return nil, err
	}
	j := &job{Request: request, orchestration: orchestration}
	if err := joinFaults(w.bind(j), w.checkHooks(orchestration)); err != nil {
		return nil, err
	}
	if err := j.checkVia(); err != nil {
		return nil, err
	}

	options := w.config.PillarOptions()
	options.Offline, options.CacheLater = offline, true // The orchestration may ask more of the pillar; see compile.
	j.pillar, err = w.loadPillar(ctx, options)
	if errors.Is(err, pillar.ErrUnavailable) && j.needs.PillarOptional {
		cause := err
		options.API = nil
		if j.pillar, err = w.loadPillar(ctx, options); err == nil {
			j.pillar.Warnings = append(j.pillar.Warnings, fmt.Sprintf("going on without the config API: %v", cause))
		}
	}
	if err != nil {
		return nil, err
	}
	w.masker = j.masker()
	if j.needs.PillarOptional {
		return j, j.parseGroups() // an emergency does not wait for a spec to be mended
	}
	return j, joinFaults(j.parsePillar(w.catalog), j.checkAdmission(j.orchestration.Admits))
}

// masker hides the secrets of the pillar and of the parameters.
func (j *job) masker() *pillar.Masker {
	params := map[string]string{}
	for _, param := range j.orchestration.Params() {
		params[param.Name] = cmp.Or(j.params[param.Name], param.Default)
	}
	return j.pillar.MaskerWith(params)
}

// parsePillar reads the keys of the pillar that have a meaning.
func (j *job) parsePillar(catalog *state.Catalog) error {
	groupsErr := j.parseGroups()
	var faults diag.List
	j.wanted, faults = discover.ParseWanted(j.pillar.Data, j.groups, catalog)
	return joinFaults(groupsErr, faults.Err())
}

func (j *job) parseGroups() error {
	var faults diag.List
	j.groups, faults = inventory.ParseGroups(j.pillar.Data)
	return faults.Err()
}

// joinFaults reports the diagnostics of several errors at once. An error of another sort comes alone.
func joinFaults(errs ...error) error {
	var all diag.List
	for _, err := range errs {
		faults, ok := errors.AsType[diag.List](err)
		if err != nil && !ok {
			return err
		}
		all.Append(faults)
	}
	return all.Err()
}

// strangersInGroups only warns, since a group may well name a host that has been removed.
func strangersInGroups(groups []inventory.Group, hosts []*state.Host) (warnings []string) {
	known := make(map[string]bool, len(hosts))
	for _, h := range hosts {
		known[h.Name] = true
	}
	for _, group := range groups {
		if unknown := slices.DeleteFunc(slices.Clone(group.Target.Names()), func(name string) bool { return known[name] }); len(unknown) > 0 {
			warnings = append(warnings, fmt.Sprintf("the group %s names no known host with %s", group.Name, abridge.Join(unknown, ", ")))
		}
	}
	return warnings
}

func (j *job) compile(hosts []*state.Host, offline bool) (*plan.Plan, error) {
	p, err := j.orchestration.Compile(compile.Inputs{
		Params: j.params, Pillar: j.pillar.Data, Hosts: hosts, Groups: j.groups,
		OnlyGroups: j.Groups, Limit: j.Limit, Offline: offline, Whereabouts: j.whereabouts,
	})
	if faults, ok := errors.AsType[diag.List](err); ok && isExec(j.orchestration.Name(), j.needs.Lock) {
		wordForExec(faults)
	}
	if err != nil {
		return p, err
	}
	j.pillar.Cache()
	if !offline {
		j.pillar.Warnings = append(j.pillar.Warnings, strangersInGroups(j.groups, hosts)...)
	}
	for _, h := range p.InMaintenance {
		j.pillar.Warnings = append(j.pillar.Warnings, fmt.Sprintf("%s is passed by: it is in maintenance %s", h.Name, h.Maintenance))
	}
	return p, nil
}
