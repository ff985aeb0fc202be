package upgradestate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/kit"
	"orchd/states/internal/settings"
	"orchd/states/internal/verdict"
	"orchd/states/site"
)

func kubeadmEtcdPreparedKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name: "kubeadm.etcd_prepared",
		Doc: "Takes the host's etcd member to the patch release that it needs before the version's kubeadm installs another minor version. " +
			"The host itself puts the old one back unless the new one proves healthy.",
		Scope:  state.Targeted,
		Traits: state.Login | state.Disrupts | state.RestartsControlPlane,
		Needs:  kube.ToUpgrade,
		New:    func() state.State { return &etcdPrepared{Goal: Goal{world: liveSite{s}}, site: s} },
	}
}

type etcdPrepared struct {
	Goal `yaml:",inline"`

	site *site.Site
}

// swapper keeps nothing for a rollback, which would start the old etcd on a newer one's data.
func (e *etcdPrepared) swapper(call *state.Call) settings.Swapper {
	return settings.Swapper{Runner: e.site.SSH(call.Host), Call: call, RevertAfter: 5 * time.Minute}
}

func (e *etcdPrepared) step(ctx context.Context, h *state.Host) (*verdict.EtcdStep, error) {
	config, err := e.config(ctx)
	if err != nil {
		return nil, err
	}
	open := func() (*verdict.Kubeadm, error) {
		return verdict.OpenKubeadm(ctx, e.site.SSH(h), e.target().String(), config.Text())
	}
	k, err := open()
	if err != nil { // A cache may be emptied while a run is paused.
		if err = (host.KubeRelease{Version: e.target().String(), Names: []string{"kubeadm"}}).Fetch(ctx, e.site.SSH(h)); err == nil {
			k, err = open()
		}
	}
	if err != nil {
		return nil, err
	}
	steps, err := k.EtcdSteps(ctx)
	if len(steps) == 0 || !steps[0].Due {
		return nil, err
	}
	return &steps[0], nil
}

func (e *etcdPrepared) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if undecided, err := e.swapper(call).Undecided(ctx); err != nil || undecided {
		return state.Verdict{Note: "wait for an earlier swap"}, err
	}
	step, err := e.step(ctx, call.Host)
	if err != nil {
		return state.Verdict{}, err
	}
	if step == nil {
		return kit.Satisfied("etcd needs no step of its own")
	}
	return state.Verdict{Note: fmt.Sprintf("would take etcd from %s to %s", step.From, step.To)}, nil
}

func (e *etcdPrepared) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	swapper := e.swapper(call)
	if kept, err := swapper.Await(ctx); err != nil || kept != "" {
		return state.Outcome{Changed: err == nil, Note: "etcd has taken its step"}, err
	}
	step, err := e.step(ctx, call.Host)
	if step == nil {
		return state.Outcome{}, kit.Refused(err)
	}
	change := settings.Change{Component: layout.Etcd, Path: layout.EtcdManifest}
	change.New, err = settings.WithImage(layout.Etcd, step.Manifest, step.Image)
	if err = errors.Join(err, settings.CheckHost(ctx, swapper.Runner, call.Host.Name)); err != nil {
		return state.Outcome{}, kit.Refused(err)
	}
	if err := swapper.Swap(ctx, change); err != nil {
		return state.Outcome{}, err
	}
	return state.Outcome{Changed: true, Note: fmt.Sprintf("took etcd from %s to %s", step.From, step.To)}, nil
}
