package upgradestate

import (
	"context"
	"errors"
	"strings"
	"testing"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/host/hosttest"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
)

const oldVersion, newVersion = "v1.33.4", "v1.34.3"

// A fakeWorld has the control planes cp1 and cp2, whose kubelets are old. One machine stands for every host.
type fakeWorld struct {
	*hosttest.Host
	configured, cp1, cp2 string
	undrained, quorum    error
}

func (w *fakeWorld) ClearToHalt(context.Context, *state.Call, bool) (func(), error) {
	return func() {}, w.quorum
}
func (w *fakeWorld) AwaitMember(context.Context, *state.Call, *state.Host) error { return nil }
func (w *fakeWorld) api() (api, error)                                           { return w, nil }
func (w *fakeWorld) shell(*state.Host) host.Runner                               { return w.Host }
func (w *fakeWorld) receipted(*state.Call) host.Runner                           { return w.Host }
func (w *fakeWorld) Nodes(context.Context) ([]kube.Node, error)                  { return nil, nil }
func (w *fakeWorld) CheckDrained(context.Context, string) ([]string, error)      { return nil, w.undrained }

func (w *fakeWorld) due(_ context.Context, _ *state.Call, note string) (state.Verdict, error) {
	return state.Verdict{Note: note, Memo: state.Memo{}}, nil
}

func (w *fakeWorld) Node(_ context.Context, name string) (kube.Node, error) {
	return kube.Node{Name: name, KubeletVersion: oldVersion}, nil
}

func (w *fakeWorld) ControlPlaneTags(context.Context) (map[string][]string, error) {
	return map[string][]string{"cp1": {newVersion, w.cp1}, "cp2": {w.cp2}}, nil
}

func (w *fakeWorld) PublishedConfiguration(context.Context) (string, error) {
	return "kubernetesVersion: " + w.configured, nil
}

func callOnCP1() *state.Call {
	roles := []string{state.RoleControlPlane}
	hosts := []*state.Host{{Name: "cp1", Node: true, Roles: roles}, {Name: "cp2", Node: true, Roles: roles}}
	return &state.Call{Run: &state.Run{Hosts: hosts}, Host: hosts[0], Memo: state.Memo{memoNames: "kubelet"}}
}

func TestAHalfUpgradedControlPlaneGetsTheStepThatItLacks(t *testing.T) {
	for _, c := range []struct{ configured, cp1, mark, want string }{
		{oldVersion, oldVersion, "", "upgrade apply"},
		{oldVersion, newVersion, "", "upgrade apply"},
		{newVersion, oldVersion, "", "would run kubeadm upgrade node"},
		{newVersion, newVersion, "1.33.4", "would run kubeadm upgrade node"},
		{newVersion, newVersion, "1.34.3", "the control plane is at 1.34.3"},
	} {
		w := &fakeWorld{Host: hosttest.New(t), configured: c.configured, cp1: c.cp1, cp2: oldVersion}
		w.Write("/var/lib/kubelet/orchd-upgraded", c.mark)
		step := &controlPlane{Goal: Goal{Version: newVersion, world: w}}
		if verdict, err := step.Check(t.Context(), callOnCP1()); err != nil || !strings.Contains(verdict.Note, c.want) {
			t.Errorf("%+v: got %+v, %v", c, verdict, err)
		}
	}
}

func TestAKubeletIsLeftAloneUnlessItsLastChecksPass(t *testing.T) {
	for want, w := range map[string]*fakeWorld{
		"unlike that on cp2": {cp2: oldVersion},
		"a pod has landed":   {cp2: newVersion, undrained: errors.New("a pod has landed")},
		"no quorum":          {cp2: newVersion, quorum: kit.Refused(errors.New("no quorum"))},
	} {
		w.Host, w.configured, w.cp1 = hosttest.New(t), newVersion, newVersion
		step := &kubelet{Packages: Packages{Goal{Version: newVersion, world: w}}}
		_, err := step.Apply(t.Context(), callOnCP1())
		if !errors.Is(err, state.ErrRefused) || !strings.Contains(err.Error(), want) || w.Read("/calls") != "" {
			t.Errorf("%s: got %v after %q", want, err, w.Read("/calls"))
		}
	}
}
