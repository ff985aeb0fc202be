package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"orchd/cmd/orchd/internal/discover"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/compile"
	"orchd/engine/state"
)

// A StatusRequest asks how some hosts stand.
type StatusRequest struct {
	Selection
	// Packages also refreshes the package indexes, and counts pending packages.
	Packages bool
}

// Status says how the cluster stands: which nodes need an update, and what is wrong. It takes no lock.
// Where the API does not answer it fails, and the Status has only the problems that can be seen over SSH.
func (r *Runner) Status(ctx context.Context, request StatusRequest) (view.Status, error) {
	return call(ctx, r, func(w *workspace) (none view.Status, _ error) {
		if err := w.connect(ctx); err != nil {
			return none, err
		}
		j := &job{
			Request: Request{Selection: request.Selection},
			needs:   compile.Needs{Packages: request.Packages, Drift: true, Certificates: true, Patches: w.usualPatches()},
		}
		hosts, all, err := w.selectedAndAllHosts(ctx, j)
		if _, isOutage := errors.AsType[discoveryError](err); isOutage {
			found := w.diagnoseOutage(ctx, err)
			return view.NewOutageStatus(w.masker.Mask(err.Error()), found), fmt.Errorf("%w\n\n%s", err, rescueAdvice(found))
		}
		if err != nil {
			return none, err
		}
		if request.Limit == "" && len(request.Groups) == 0 {
			w.writeTextfile(hosts)
		}
		r := &statusReport{workspace: w, Status: view.NewStatus(hosts, w.masker.Mask), hosts: hosts, audit: j.audit}
		r.noteRuns(ctx)
		r.noteHosts()
		if r.Cluster.HasAPI = w.kube != nil; r.Cluster.HasAPI {
			r.noteEtcd(ctx, all)
			r.noteSkew(all)
			r.noteBackup()
		}
		r.noteCertificates()
		r.noteDrift()
		return r.Status, ctx.Err()
	})
}

// usualPatches is the folder of kubeadm's patches that the config's defaults name, if any.
func (w *workspace) usualPatches() (folder string) {
	for _, section := range w.config.Defaults {
		for _, param := range section.Params {
			if param.Name == "patches" && (folder == "" || section.Name() == "reconfigure") {
				folder = param.Value
			}
		}
	}
	return folder
}

// managedHosts fills in the pillar of a job without an orchestration, and returns the selected hosts that updates cover.
func (w *workspace) managedHosts(ctx context.Context, j *job) ([]*state.Host, error) {
	hosts, _, err := w.selectedAndAllHosts(ctx, j)
	return hosts, err
}

func (w *workspace) selectedAndAllHosts(ctx context.Context, j *job) (hosts, all []*state.Host, err error) {
	if j.pillar, err = w.loadPillar(ctx, w.config.PillarOptions()); err != nil {
		return nil, nil, err
	}
	if err := j.parsePillar(w.catalog); err != nil {
		return nil, nil, err
	}
	for _, warning := range j.pillar.Warnings {
		w.warn(warning)
	}
	if all, err = w.discover(ctx, j); err != nil {
		return nil, nil, err
	}
	hosts, err = compile.Select(compile.Inputs{Hosts: all, Groups: j.groups, OnlyGroups: j.Groups, Limit: j.Limit})
	return slices.DeleteFunc(hosts, func(h *state.Host) bool { return !discover.Managed(h, w.kube != nil) }), all, err
}
