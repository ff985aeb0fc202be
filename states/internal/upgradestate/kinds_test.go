package upgradestate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/host/hosttest"
	"orchd/modules/kube"
	"orchd/modules/kubeadm/upgrade"
	"orchd/states/internal/kit"
	"orchd/states/internal/verdict"
)

const oldVersion, newVersion = "v1.33.4", "v1.34.3"

// A fakeWorld has the control planes cp1 and cp2, whose kubelets are old. One machine stands for every host.
type fakeWorld struct {
	*hosttest.Host
	configured, cp1, cp2 string
	undrained, quorum    error
	etcd                 string
	absent               verdict.Addons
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

func (w *fakeWorld) absentAddons(context.Context) (verdict.Addons, error) { return w.absent, nil }

func (w *fakeWorld) etcdVersions(context.Context) (map[string]*upgrade.Version, error) {
	return map[string]*upgrade.Version{"cp1": upgrade.Oldest("3.5.32"), "cp2": upgrade.Oldest(w.etcd)}, nil
}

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

func TestKubeadmRunsOnlyWithinTheSkewAndOnEtcdsPath(t *testing.T) {
	for want, w := range map[string]*fakeWorld{
		"would skip a minor version on cp2":    {cp2: "v1.32.3", etcd: "3.5.32"},
		"every member must be at 3.5.32":       {cp2: oldVersion, etcd: "3.5.21"},
		"--yes --skip-phases=addon/kube-proxy": {cp2: oldVersion, etcd: "3.6.5", absent: verdict.Addons{"kube-proxy"}},
	} {
		w.Host, w.configured, w.cp1 = hosttest.New(t), oldVersion, oldVersion
		w.Write("/var/lib/kubelet/config.yaml", "")
		w.Fake("kubeadm", `case $1 in version) echo v1.34.3 ;; config) echo example.test/etcd:3.6.5-0 ;; *) echo "$*" >&2; exit 1 ;; esac`)
		step, call := &controlPlane{Goal: Goal{Version: newVersion, world: w}, Restart: Restart{Timeout: restartTimeout}}, callOnCP1()
		answer, err := step.Check(t.Context(), call)
		if call.Memo = answer.Memo; err == nil {
			_, err = step.Apply(t.Context(), call)
		}
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, state.ErrRefused) == strings.Contains(w.Read("/calls"), "upgrade apply") {
			t.Errorf("%s: got %v after %q", want, err, w.Read("/calls"))
		}
	}
}

func TestAChainIsJudgedHopByHop(t *testing.T) {
	route := []string{"1.31.4", "1.32.3", "1.33.4", "1.34.3"}
	cp1, cp2 := &state.Host{Name: "cp1", KubeletHops: route[2:3]}, &state.Host{Name: "cp2", KubeletHops: route[2:3]}
	worker := &state.Host{Name: "worker", KubeletHops: route[2:3]}
	for want, hosts := range map[string][]*state.Host{
		"":                               {cp1, cp2, worker},
		"ahead of the kubelet on worker": {cp1, cp2},
		"skip a minor version on cp2":    {cp1, worker},
	} {
		old := upgrade.Oldest("1.30.3")
		cluster := upgrade.Cluster{
			Configured: old, ControlPlanes: map[string]*upgrade.Version{"cp1": old, "cp2": old},
			Kubelets: map[string]*upgrade.Version{"cp1": old, "cp2": old, "worker": old},
		}
		planes := slices.DeleteFunc(slices.Clone(hosts), func(h *state.Host) bool { return h == worker })
		if err := judgeChain(cluster, upgrade.Oldest(newVersion), route, planes, hosts); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyTheKubeletsOwnSightOfTheStaticPodsCounts(t *testing.T) {
	const pod = `{"metadata": {"labels": {"tier": "control-plane", "component": "etcd"}, "annotations": {"kubernetes.io/config.source": "%s"}}, "status": {%s}}`
	const ready = `"containerStatuses": [{"ready": true, "containerID": "a"}]`
	for pods, want := range map[string]string{
		fmt.Sprintf(pod, "api", ready):                                       "has not read the manifests",
		fmt.Sprintf(pod, "file", ""):                                         "not yet seen etcd ready",
		fmt.Sprintf(pod, "file", strings.Replace(ready, "true", "false", 1)): "not yet seen etcd ready",
		fmt.Sprintf(pod, "file", ready):                                      "[a] <nil>",
	} {
		h := hosttest.New(t)
		h.Write("/etc/kubernetes/pki/apiserver-kubelet-client.key", "")
		h.Write("/pods", `{"items": [`+pods+`]}`)
		h.Fake("curl", "cat pods")
		if got := fmt.Sprint(readyStaticContainers(t.Context(), h, "192.0.2.1")); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
