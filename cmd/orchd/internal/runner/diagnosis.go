package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"orchd/cmd/orchd/internal/discover"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/compile"
	"orchd/engine/inventory"
	"orchd/engine/state"
	"orchd/engine/store"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/kubeadm/layout"
	"orchd/states"
)

// startingHosts lists the hosts from which a diagnosis learns the others.
func (w *workspace) startingHosts(ctx context.Context, via string) []*state.Host {
	var first *state.Host
	if via != "" {
		first = &state.Host{Name: via, Roles: []string{state.RoleControlPlane}}
		if known := discover.Find(w.rememberedHosts(), via); known != nil {
			first.Name, first.Address = known.Name, known.Address
		}
		if ca, err := host.ReadFiles(ctx, w.site.SSH(first), layout.CA); err == nil {
			w.settleOn(kube.ClusterIDOf(ca[0]))
		}
	} else if w.kube != nil && len(controlPlanes(w.rememberedHosts())) == 0 {
		looking, cancel := context.WithTimeout(ctx, lookTimeout)
		defer cancel()
		nodes, _ := w.kube.Nodes(looking) // The API may yet be able to read.
		return discover.WithRoles(w.configuredHosts(), nodes)
	}
	hosts := w.rememberedHosts()
	if first != nil {
		hosts = append(slices.DeleteFunc(hosts, func(h *state.Host) bool { return h.Name == first.Name }), first)
	}
	return hosts
}

func (w *workspace) rememberedHosts() []*state.Host {
	var remembered []store.KnownHost
	if last := w.lastDiscovery(); last != nil {
		remembered = last.Hosts
	}
	return discover.Known(remembered, w.configuredHosts())
}

// settleOn makes the hosts' cluster the call's. A laptop's kubeconfig may well be another's, whose Lease must be left alone.
func (w *workspace) settleOn(cluster string) {
	if cluster != "" && cluster != w.cluster.ID {
		w.cluster.ID, w.kube = cluster, nil
	}
}

// diagnose returns the hosts with their remedies.
func (w *workspace) diagnose(ctx context.Context, j *job, hosts []*state.Host) ([]*state.Host, error) {
	wanted := j.needs.Diagnosis
	if j.Limit != "" || len(j.Groups) > 0 {
		return nil, fmt.Errorf("%s is about the whole cluster, and takes neither --limit nor --group", j.orchestration.Name())
	}
	question := states.Question{
		Known: hosts, Expected: w.cluster.ID, Fenced: wanted.Fenced, HasFenceHook: !w.config.Hooks["fence"].IsNull(), Restore: wanted.Restore, Undoes: wanted.Undo,
	}
	question.Backup.Path, question.Backup.Identity = wanted.Backup, absolute(wanted.Identity)
	if question.HasKubeconfig = w.kube != nil; w.kube != nil {
		certificate := w.kube.ClientCertificate()
		question.KubeconfigExpired = certificate != nil && time.Now().After(certificate.NotAfter)
	}
	found, err := states.Diagnose(ctx, w.site, question)
	if err != nil {
		return nil, err
	}
	if j.orchestration != nil {
		w.settleOn(found.Cluster)
	}
	mask := func(texts []string) []string {
		masked := make([]string, len(texts))
		for i, text := range texts {
			masked[i] = w.masker.Mask(text)
		}
		return masked
	}
	j.takesBack, j.diagnosis = wanted.Undo, &view.Rescue{
		Works: found.Works, Findings: mask(found.Findings), Route: mask(found.Route), Loses: mask(found.Loses), Undo: found.Undo, Refusals: mask(found.Refusals),
	}
	inventory.Arrange(found.Hosts, j.groups)
	return found.Hosts, nil
}

// lockAndDiagnose claims the control planes before it looks, so that no other rescue changes them meanwhile.
func (w *workspace) lockAndDiagnose(ctx context.Context, j *job, held *locks, run string) ([]*state.Host, error) {
	hosts := w.startingHosts(ctx, j.Via)
	held.discovers = true
	unfenced := slices.DeleteFunc(slices.Clone(hosts), func(h *state.Host) bool { return slices.Contains(j.needs.Diagnosis.Fenced, h.Name) })
	if err := held.takeCluster(ctx, run, j.orchestration.Name(), unfenced); err != nil {
		return nil, err
	}
	hosts, err := w.diagnose(ctx, j, hosts)
	if err == nil {
		err = held.claims.moveTo(ctx, controlPlanes(answering(hosts)))
	}
	if err != nil {
		return nil, err
	}
	held.finishAnnouncing(ctx, answering(hosts))
	if len(j.diagnosis.Refusals) > 0 {
		return nil, withKind(Refused, errors.New("nothing was changed.\n\n"+j.diagnosis.String()))
	}
	return hosts, nil
}

// answering spares each step of a rescue the wait for hosts that it leaves alone.
func answering(hosts []*state.Host) []*state.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *state.Host) bool { return !h.Up || h.LoginError != "" })
}

// diagnoseOutage is for a command that has failed for want of the API. It returns nil where no control plane is known.
func (w *workspace) diagnoseOutage(ctx context.Context, cause error) *view.Rescue {
	if w.config.Kubernetes.Disabled || ctx.Err() != nil {
		return nil
	}
	if w.site == nil {
		w.connectOverSSH(ctx, cause)
	}
	hosts := w.rememberedHosts()
	if len(controlPlanes(hosts)) == 0 {
		return nil
	}
	j := &job{needs: compile.Needs{Diagnosis: &compile.Diagnosis{}}}
	if _, err := w.diagnose(ctx, j, hosts); err != nil {
		return nil
	}
	return j.diagnosis
}

// rescueAdvice is the way on from what diagnoseOutage has found.
func rescueAdvice(found *view.Rescue) string {
	switch {
	case found == nil:
		return "`orchd rescue --via HOST` finds out why over SSH, from any one control plane."
	case found.Works && len(found.Route)+len(found.Refusals) == 0:
		return "Seen over SSH, the cluster works: the fault is in the kubeconfig, or on the way from this machine to the API."
	case len(found.Route) == 0:
		return "Seen over SSH:\n" + found.String()
	}
	return "Seen over SSH:\n" + found.String() + "\n`orchd rescue` takes this route."
}

const undoRescue = "undo-rescue"

// asUndo turns the rollback of a rescue or a restore, which cannot count on the API, into their own.
func (w *workspace) asUndo(request Request) Request {
	if request.Orchestration != "rollback" && request.Orchestration != BuiltinPrefix+"rollback.yaml" {
		return request
	}
	asked, others := "", []string{}
	for _, arg := range request.Args {
		if id, isRun := strings.CutPrefix(arg, "run="); isRun {
			asked = id
		} else {
			others = append(others, arg)
		}
	}
	run, found := w.localRun(asked)
	if asked == "" || asked == "last" {
		// By then another machine may have made the change that is meant.
		const fresh = time.Hour
		run, found = w.lastToChangeHosts()
		found = found && (run.open() || time.Since(run.history.Finished) < fresh)
	}
	if found && run.history.Name == undoRescue {
		run, found = w.localRun(run.takesBack())
	}
	if found && run.isRescue() {
		request.Orchestration, request.Args = BuiltinPrefix+undoRescue+".yaml", slices.Concat(others, []string{"run=" + run.ID})
	}
	return request
}

// lastToChangeHosts counts the rescues of any cluster where there is no kubeconfig to name one.
func (w *workspace) lastToChangeHosts() (storedRun, bool) {
	runs, _ := w.store.Runs() // the rollback reports it
	for _, stored := range runs {
		run := readRun(stored).withHeader()
		if run.header != nil && (w.cluster.ID == "" || run.header.ID == w.cluster.ID) && run.workedOn("") && !slices.Contains(besideChanges, run.history.Name) {
			return run, true
		}
	}
	return storedRun{}, false
}

func (r storedRun) isRescue() bool { return r.header != nil && r.header.Diagnosed }
