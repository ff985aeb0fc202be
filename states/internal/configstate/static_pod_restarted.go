package configstate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/kit"
	"orchd/states/internal/settings"
	"orchd/states/site"
)

func staticPodRestartedKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "static_pod.restarted",
		Doc:    "Has the kubelet replace a static pod of kube-system, by an annotation in its manifest, and waits until the new one answers its HTTP probe.",
		Scope:  state.Targeted,
		Traits: state.Login | state.Disrupts | state.RestartsControlPlane,
		New:    func() state.State { return &staticPodRestarted{site: s, Timeout: defaultRevertAfter} },
	}
}

type staticPodRestarted struct {
	Name     string        `yaml:"name" arg:"required,short" doc:"The name of the pod, of its main container and of its manifest, as in kube-apiserver."`
	IfExists bool          `yaml:"if_exists" doc:"Do nothing on a host that has no such manifest."`
	Timeout  time.Duration `yaml:"timeout" doc:"How long the new pod may take."`

	site *site.Site
}

func (r *staticPodRestarted) Validate() error {
	if strings.Contains(r.Name, "/") || r.Name == settings.Kubelet {
		return fmt.Errorf("%q is not the name of a static pod", r.Name)
	}
	return kit.Positive("timeout", r.Timeout)
}

// change has no content where there is no manifest.
func (r *staticPodRestarted) change(ctx context.Context, h *state.Host) (settings.Change, error) {
	change := settings.Change{Component: r.Name, Path: layout.Manifest(r.Name)}
	files, err := host.ReadFiles(ctx, r.site.SSH(h), change.Path)
	switch {
	case err != nil, files[0] == nil && r.IfExists:
		return change, err
	case files[0] == nil:
		return change, fmt.Errorf("%s has no %s", h.Name, change.Path)
	}
	change.New = files[0]
	return change, errors.Join(change.CheckProbe(), settings.CheckHost(ctx, r.site.SSH(h), h.Name))
}

func (r *staticPodRestarted) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	change, err := r.change(ctx, call.Host)
	if err == nil && change.New == nil {
		return kit.Satisfied("there is no " + r.Name)
	}
	return state.Verdict{Note: "would restart " + r.Name}, err
}

func (r *staticPodRestarted) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	host := swapper(r.site, call, r.Timeout)
	kept, err := host.Await(ctx)
	if err == nil && kept == "" {
		var change settings.Change
		if change, err = r.change(ctx, call.Host); err == nil {
			err = host.Swap(ctx, change)
		}
	}
	if err != nil {
		return state.Outcome{}, err
	}
	return state.Outcome{Changed: true, Note: "restarted " + r.Name}, nil
}
