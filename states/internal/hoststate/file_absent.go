package hoststate

import (
	"context"
	"fmt"
	"path"
	"strings"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/kit"
)

func fileAbsentKind(m machines) kit.Kind {
	return kit.Kind{
		Name:   "file.absent",
		Doc:    "Removes a file or a link.",
		Scope:  state.Targeted,
		Traits: state.Login | state.Disrupts,
		New:    func() state.State { return &fileAbsent{machines: m} },
	}
}

type fileAbsent struct {
	Path      string `yaml:"path" arg:"required,short" doc:"The absolute path. It is no pattern, and a link is not followed."`
	Recursive bool   `yaml:"recursive" doc:"Also remove a folder, with everything in it."`

	machines machines
}

func (f *fileAbsent) Validate() error {
	if err := validatePath(f.Path); err != nil {
		return err
	}
	// An expression that came out empty turns /var/lib/NAME into /var/lib/.
	if f.Path != path.Clean(f.Path) {
		return fmt.Errorf("path %q has an empty part, a dot or a trailing slash; is a value missing?", f.Path)
	}
	if f.Path == "/" || f.Recursive && strings.Count(f.Path, "/") == 1 {
		return fmt.Errorf("orchd does not remove the top-level folder %s", f.Path)
	}
	return nil
}

func (f *fileAbsent) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	exists, err := host.Exists(ctx, f.machines.connect(call.Host), f.Path)
	if err != nil {
		return state.Verdict{}, err
	}
	if !exists {
		return kit.Satisfied(f.Path + " is absent")
	}
	return state.Verdict{Note: "would remove " + f.Path}, nil
}

func (f *fileAbsent) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	if err := host.Remove(ctx, keeper(call).Removal(f.machines.connect(call.Host)), f.Path, f.Recursive); err != nil {
		return state.Outcome{}, err
	}
	return state.Outcome{Changed: true, Note: "removed " + f.Path}, nil
}

func (f *fileAbsent) StepTraits() state.Traits {
	return kit.TraitIf(f.Recursive, state.Erases) |
		kit.TraitIf(layout.Overlaps(f.Path, layout.ManifestDir), state.StopsControlPlane|state.ChangesStaticPods) |
		kit.TraitIf(layout.Overlaps(f.Path, layout.PKIDir) || layout.Overlaps(f.Path, layout.EtcdDataDir), state.StopsControlPlane)
}
