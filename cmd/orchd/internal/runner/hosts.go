package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"orchd/cmd/orchd/internal/config"
	"orchd/cmd/orchd/internal/discover"
	"orchd/engine/compile"
	"orchd/engine/state"
	"orchd/engine/store"
	"orchd/modules/kube"
)

// findHosts discovers the hosts in the way that the job's lock allows, and sorts them into their groups.
func (w *workspace) findHosts(ctx context.Context, j *job) ([]*state.Host, error) {
	if j.needs.NoHosts {
		return nil, nil
	}
	if j.needs.Diagnosis != nil {
		return w.diagnose(ctx, j, w.startingHosts(ctx, j.Via))
	}
	if w.avoidsAPI(j) {
		known, err := w.knownHosts(ctx, j.Via)
		if err != nil {
			return nil, err
		}
		return w.inspect(ctx, j, known)
	}
	hosts, err := w.discover(ctx, j)
	if err == nil || j.needs.Lock != compile.LockNone || ctx.Err() != nil {
		return hosts, err
	}
	last := w.lastDiscovery()
	if last == nil {
		return nil, err
	}
	j.pillar.Warnings = append(j.pillar.Warnings,
		fmt.Sprintf("the hosts are those that were discovered on %s, because discovery failed: %v", last.Time.Local().Format(time.DateTime), err))
	return w.inspect(ctx, j, discover.Known(last.Hosts, w.configuredHosts()))
}

func (w *workspace) avoidsAPI(j *job) bool {
	return j.needs.Lock == compile.LockLocal && (!w.config.Kubernetes.Disabled || j.Via != "")
}

func (w *workspace) discoveryOptions(j *job) discover.Options {
	return discover.Options{
		Configured: w.configuredHosts(), Packages: j.needs.Packages, Recall: j.recall(), Warn: w.warnOnce,
		Groups: j.groups, Wanted: j.wanted, GroupsOnly: j.orchestration == nil && j.Limit == "" && j.audit == nil,
		Audit: j.audit,
	}
}

// A discoveryError says that the API has not listed the Nodes.
type discoveryError struct{ error }

func (e discoveryError) Unwrap() error { return e.error }

// discover asks the API for the hosts, and remembers them for when it is down.
func (w *workspace) discover(ctx context.Context, j *job) ([]*state.Host, error) {
	w.Log.Debug().Msg("discovering the hosts")
	if needs := j.needs; needs.Drift || needs.Certificates {
		// A run that asks for drift is there to mend it.
		j.audit = &discover.Audit{
			Certificates: needs.Certificates, Drift: needs.Drift, DriftIsStale: j.orchestration != nil, Pillar: j.pillar.Data, Patches: needs.Patches,
		}
	}
	hosts, err := discover.Hosts(ctx, w.site, w.discoveryOptions(j))
	if err != nil {
		return nil, w.explainOutage(j, withKind(Refused, discoveryError{err}))
	}
	w.Log.Debug().Int("hosts", len(hosts)).Msg("discovered")
	j.whereabouts = w.whereabouts(ctx)
	if j.needs.Rollback != nil {
		if j.takesBack, err = w.findChanges(ctx, *j.needs.Rollback, hosts); err != nil {
			return nil, err
		}
	}
	if wanted := j.needs.Upgrade; wanted != nil {
		if err := discover.NoteRoute(ctx, w.site, hosts, wanted.Version, wanted.Chain); err != nil {
			return nil, withKind(Refused, err)
		}
	}
	if w.kube != nil {
		if err := w.store.RememberHosts(w.cluster.ID, hosts, time.Now()); err != nil {
			w.warn(fmt.Sprintf("the hosts were not remembered for when the API is down: %v", err))
		}
	}
	return hosts, ctx.Err()
}

// rediscoverIfChanged keeps the remembered hosts true after a run that added or removed a Node.
func (w *workspace) rediscoverIfChanged(ctx context.Context, before []*state.Host) {
	looking, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	nodes, err := w.kube.Nodes(looking)
	was, is := map[string]bool{}, map[string]bool{}
	for _, h := range before {
		if h.Node {
			was[h.Name] = true
		}
	}
	for _, node := range nodes {
		is[node.Name] = true
	}
	if err != nil || maps.Equal(was, is) {
		return
	}
	ctx, cancel = context.WithTimeout(ctx, rediscoverTimeout)
	defer cancel()
	if _, err := w.discover(ctx, &job{}); err != nil {
		w.warn(fmt.Sprintf("the remembered hosts are out of date until the next `orchd status`: %v", err))
	}
}

// lastDiscovery returns nil if there is none that can be read.
func (w *workspace) lastDiscovery() *store.Discovery {
	last, err := w.store.LastDiscovery(w.cluster.ID)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.warn(fmt.Sprintf("the last discovery is passed over: %v", err))
	}
	return last
}

// knownHosts lists the hosts without the API. It does not say how they stand.
func (w *workspace) knownHosts(ctx context.Context, via string) (known []*state.Host, err error) {
	if via == "" && w.kube != nil && w.lastDiscovery() == nil && len(controlPlanes(discover.Offline(w.configuredHosts()))) == 0 {
		_, _ = w.discover(ctx, &job{Request: Request{Selection: Selection{Limit: "*"}}}) // The API may yet be able to read; else the error below says what to do.
	}
	known = w.rememberedHosts()
	if via != "" {
		if known, err = discover.Via(ctx, w.site, via, known, w.warn); err != nil {
			return nil, withKind(Refused, fmt.Errorf("--via %s: %w", via, err))
		}
	}
	if len(controlPlanes(known)) == 0 {
		return nil, withKind(Refused, errors.New("no control plane is known: no discovery of this cluster is remembered, and the config lists none; name one with --via HOST"))
	}
	w.addAPIServers(known)
	return known, nil
}

func (w *workspace) inspect(ctx context.Context, j *job, known []*state.Host) ([]*state.Host, error) {
	if err := discover.OverSSH(ctx, w.site, known, w.discoveryOptions(j)); err != nil || w.kube == nil || j.needs.Lock != compile.LockLocal {
		return known, err
	}
	// Where the API does answer, even such a run heeds maintenance.
	looking, cancel := context.WithTimeout(ctx, tryLeaseTimeout)
	defer cancel()
	nodes, _ := w.kube.Nodes(looking)
	discover.NoteMaintenance(known, nodes)
	return known, ctx.Err()
}

func controlPlanes(hosts []*state.Host) []*state.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *state.Host) bool { return !h.HasRole(state.RoleControlPlane) })
}

func (j *job) checkVia() error {
	if j.Via == "" {
		return nil
	}
	if j.needs.Lock != compile.LockLocal {
		return fmt.Errorf("--via is for an orchestration with `lock: local`, and %s finds its hosts through the API", j.orchestration.Name())
	}
	var address config.Address
	if err := address.UnmarshalText([]byte(j.Via)); err != nil {
		return fmt.Errorf("--via: %w", err)
	}
	j.Via = string(address)
	return nil
}

// recall lists what may be the name of a removed host, so that an emergency run can be repeated once its Node has gone.
func (j *job) recall() (names []string) {
	if !j.needs.Takeover {
		return nil
	}
	for _, arg := range j.Args {
		_, value, _ := strings.Cut(arg, "=")
		names = append(names, value)
	}
	return names
}

// whereabouts explains a name that no host has, where orchd removed that host. A guess at a typo would point at a live one.
func (w *workspace) whereabouts(ctx context.Context) func(host string) string {
	if w.kube == nil {
		return nil
	}
	read := sync.OnceValues(func() (kube.Ledger, error) { return w.kube.Ledger(ctx) })
	return func(host string) string {
		ledger, err := read()
		if err != nil {
			return ""
		}
		departure, err := ledger.Departure(host)
		if err != nil || departure == nil {
			return ""
		}
		return "orchd removed it on " + departure.At.Local().Format(time.DateOnly)
	}
}
