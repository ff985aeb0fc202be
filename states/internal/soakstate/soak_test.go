package soakstate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/kube/kubetest"
	"orchd/modules/ssh"
)

type quiet struct{}

func (quiet) Waiting(string, ...any) {}
func (quiet) Warn(string, ...any)    {}

func want(t *testing.T, err error, part string) {
	t.Helper()
	if (err == nil) != (part == "") || err != nil && !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want %q", err, part)
	}
}

// Each letter of looks is one look, a second after the last: well, unwell, hopeless, a lull, stale, a closed gate, or well after a long freeze.
func TestOnlyTimeThatWasWatchedAndWellCounts(t *testing.T) {
	results := map[rune]error{
		'u': errors.New("unwell"), 'h': kube.Hopeless(errors.New("dead")), 'l': lull{errors.New("moving")},
		's': kube.ErrStale, 'g': closedGate{errors.New("closed")},
	}
	for looks, fault := range map[string]string{
		"wwww": "", "llllllllwwww": "", "wwwuwwww": "", "wwswww": "", "wwFww": "", "uuwuwuwwww": "", "wggggggwwww": "",
		"wwh": "dead", "wuwuwu": "3 times", "wuuuuu": "after 4s, unwell", "wsssss": "out of date", "wggggggggg": "after 8s, closed",
	} {
		w := watch{reporter: quiet{}, duration: 3 * time.Second, timeout: 4 * time.Second, gateTimeout: 8 * time.Second}
		w.unfinished = func(time.Time) error { return nil }
		now := time.Unix(1, 0)
		for i, look := range looks {
			if now = now.Add(time.Second); look == 'F' {
				now = now.Add(time.Hour)
			}
			over, err := w.note(now, time.Second, results[look])
			if over != (i == len(looks)-1) {
				t.Errorf("%s: look %d gave %v, %v", looks, i+1, over, err)
			} else if over {
				want(t, err, fault)
			}
		}
	}
}

// A machine answers with a boot ID, and a line for each service: its name, state, restarts and invocation.
type machine struct{ boot, services string }

func (m *machine) Run(context.Context, ssh.Command) (ssh.Result, error) {
	out := "Boot=" + m.boot + "\n"
	for service := range strings.SplitSeq(m.services, ",") {
		if f := strings.Fields(service); len(f) == 4 {
			out += fmt.Sprintf("\nNRestarts=%s\nId=%s.service\nActiveState=%s\nUnitFileState=enabled\nInvocationID=%s\n", f[2], f[0], f[1], f[3])
		}
	}
	return ssh.Result{Stdout: out}, nil
}

func TestUnitsAreComparedWithUntouchedNodes(t *testing.T) {
	const well = "kubelet active 0 a, agent active 0 a, old active 0 a"
	with := func(from, to string) string { return strings.Replace(well, from, to, 1) }
	restarted, stopped := with("agent active 0 a", "agent active 1 b"), with("agent active", "agent inactive")
	for name, c := range map[string]struct{ boot, canary, peer, fault string }{
		"well":                {"1", well, well, ""},
		"rebooted":            {"2", well, well, "rebooted"},
		"the kubelet":         {"1", with("kubelet active 0 a", "kubelet active 0 b"), well, "kubelet.service has not stayed up"},
		"restarted":           {"1", restarted, well, "had to restart agent.service"},
		"restarted, as there": {"1", restarted, restarted, ""},
		"an unreadable peer":  {"1", restarted, "", "had to restart"},
		"as before":           {"1", with("old active 0", "old active 1"), well, ""},
		"stopped":             {"1", stopped, well, "agent.service has stopped"},
		"stopped, as there":   {"1", stopped, stopped, ""},
		"unreadable":          {"1", "", well, "cannot be read"},
	} {
		t.Run(name, func(t *testing.T) {
			machines := map[string]*machine{"w1": {"1", well}, "changed": {"1", c.canary}, "w3": {"1", c.peer}}
			hosts := []*state.Host{{Name: "w1", Node: true}, {Name: "changed", Node: true}, {Name: "w3", Node: true}}
			call := &state.Call{Host: hosts[0], Run: &state.Run{Hosts: hosts}}
			w := newUnitWatch(call, func(node string) bool { return node != "w3" }, func(h *state.Host) host.Runner { return machines[h.Name] })
			w.excused = func(unit string) bool { return unit == "old.service" }
			want(t, w.look(t.Context()), "")
			*machines["w1"] = machine{c.boot, c.canary}
			want(t, w.look(t.Context()), c.fault)
		})
	}
}

func TestPodsAreComparedWithUntouchedNodes(t *testing.T) {
	type change = func(*corev1.Pod)
	nothing := func(*corev1.Pod) {}
	restart := func(p *corev1.Pod) { p.Status.ContainerStatuses[0].RestartCount++ }
	flap := func(p *corev1.Pod) { p.Status.Conditions[0].LastTransitionTime.Time = time.Now().Add(time.Minute) }
	job := func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "Job" }
	for name, c := range map[string]struct {
		kind, canary, peer change
		fault              string
	}{
		"well":                {nothing, nothing, nothing, ""},
		"restarts":            {nothing, restart, nothing, "default/here has restarted"},
		"unready":             {nothing, kubetest.Unready, nothing, "lost its readiness"},
		"flaps between looks": {nothing, flap, nothing, "lost its readiness"},
		"ends":                {nothing, kubetest.Finished, nothing, "has ended"},
		"is deleted":          {nothing, kubetest.Terminating, nothing, ""},
		"ails there too":      {nothing, restart, kubetest.Unready, ""},
		"flaps there too":     {nothing, flap, flap, ""},
		"has no like":         {nothing, restart, kubetest.Bare, ""},
		"a Job":               {job, restart, nothing, ""},
		"was broken before":   {kubetest.Daemon, restart, nothing, ""},
		"a static pod":        {func(p *corev1.Pod) { kubetest.Mirror(p); kubetest.Bare(p) }, restart, nothing, "has restarted"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := kubetest.New(t, "w1", "w2")
			cluster.AddPods(kubetest.Pod("here", "w1", c.kind), kubetest.Pod("there", "w2", c.kind))
			client, err := kube.Connect(kube.Options{Kubeconfig: cluster.Kubeconfig(cluster.Home.URL)})
			want(t, err, "")
			w := newPodWatch(client, &state.Call{Host: &state.Host{Name: "w1"}, Reporter: quiet{}}, func(node string) bool { return node == "w1" }, time.Hour)
			w.wasBroken = func(key string) bool { return key == "DaemonSet default/cni" }
			want(t, w.look(t.Context()), "")
			cluster.With(func(o *kubetest.Objects) { c.canary(&o.Pods[0]); c.peer(&o.Pods[1]) })
			want(t, w.look(t.Context()), c.fault)
			if waits := w.starting(time.Now()) != nil; waits != (name == "unready") {
				t.Errorf("the end of the soak waits for it: %v", waits)
			}
		})
	}
}
