package proof

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/kube/kubetest"
	"orchd/modules/ssh"
)

// A fixture is the Node w1, with a DaemonSet's pod and a static pod, on a host whose scripts print what a test says.
type fixture struct {
	*kubetest.Cluster
	t      *testing.T
	client *kube.Client
	prover *Prover
	call   *state.Call

	kubelet, vitals, ailments string
	warnings                  []string
	// killed says that the first step is taken up again after a crash.
	killed bool
}

const hostClock = 1_000_000

var agentID, otherID = strings.Repeat("a", idLength), strings.Repeat("b", idLength)

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{Cluster: kubetest.New(t, "w1"), t: t, kubelet: "active running 0 1000000", vitals: "alive=" + agentID + "\nmanifest=1 vip.yaml\n"}
	f.AddPods(kubetest.Pod("cni-1", "w1", kubetest.Daemon, func(p *corev1.Pod) {
		p.Spec.PriorityClassName, p.Status.ContainerStatuses[0].ContainerID = "", "containerd://"+agentID
	}), kubetest.Pod("vip-w1", "w1", kubetest.Mirror))
	f.With(func(o *kubetest.Objects) {
		o.DaemonSets = append(o.DaemonSets, kubetest.CNI())
		o.DaemonSets[0].Spec.Template.Spec.PriorityClassName = ""
		o.Intercept = refuseEvents
	})
	return f
}

// begin starts a run on a new admin node, up to its first change.
func (f *fixture) begin(run string) {
	var err error
	if f.client, err = kube.Connect(kube.Options{Kubeconfig: f.Kubeconfig(f.Home.URL)}); err != nil {
		f.t.Fatal(err)
	}
	h := &state.Host{Name: "w1", Node: true}
	f.prover, f.call = New(f), &state.Call{Run: &state.Run{ID: run, Hosts: []*state.Host{h}}, Host: h, Reporter: f}
	f.call.Repeat = f.killed
	done, err := f.prover.changing(f.t.Context(), f.call, true, true)
	if err != nil {
		f.t.Fatal(err)
	}
	done()
}

func (f *fixture) look(exam *Exam) error {
	health, err := exam.survey(f.t.Context(), f.client)
	if err != nil {
		f.t.Fatal(err)
	}
	return exam.Explain(f.t.Context(), exam.Look(f.t.Context(), health, func(context.Context) error { return nil }))
}

func (f *fixture) want(text string) {
	f.t.Helper()
	if got := fmt.Sprint(f.look(f.prover.Examine(f.call, f.call.Host, false))); !strings.Contains(got, text) {
		f.t.Errorf("got %q, want %q", got, text)
	}
}

const works = "<nil>"

func (f *fixture) Kube() (*kube.Client, error)    { return f.client, nil }
func (f *fixture) Runner(*state.Host) host.Runner { return f }
func (f *fixture) Tunnel(*state.Host) kube.Dialer { return nil }
func (f *fixture) Waiting(string, ...any)         {}
func (f *fixture) Warn(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

func (f *fixture) Run(_ context.Context, cmd ssh.Command) (ssh.Result, error) {
	switch {
	case cmd.Env["ORCHD_RUNTIME"] != "":
		return ssh.Result{Stdout: f.ailments}, nil
	case cmd.Env != nil:
		return ssh.Result{Stdout: "last words of " + cmd.Env["ORCHD_UNIT"] + cmd.Env["ORCHD_POD"]}, nil
	}
	return ssh.Result{Stdout: fmt.Sprintf("unit=kubelet %s\nuptime=100\nnow=%d\nboot_id=boot-1\nargument=kubelet\ndisk=40 /\n%s", f.kubelet, hostClock, f.vitals)}, nil
}

func (f *fixture) pod(i int, change func(*corev1.Pod)) {
	f.With(func(o *kubetest.Objects) { change(&o.Pods[i]) })
}

func (f *fixture) dropStaticPod() {
	f.With(func(o *kubetest.Objects) { o.Pods = o.Pods[:1] })
}

func TestWhatWorkedBeforeMustWorkAfter(t *testing.T) {
	for name, c := range map[string]struct {
		harm func(*fixture)
		want string
		// excusable says that it is not held against the node if it was so before.
		excusable bool
	}{
		"a crashing kubelet": {func(f *fixture) { f.kubelet = "activating auto-restart 1 0" },
			"kubelet on w1 keeps failing, and systemd restarts it\nthe last log lines of kubelet.service:\n  last words of kubelet.service", false},
		"a kubelet between crashes": {func(f *fixture) { f.kubelet = "active running 2 95000000" }, "has just failed", false},
		"a new kubelet":             {func(f *fixture) { f.kubelet = "active running 0 99500000" }, "has only just started", false},
		"a dead runtime":            {func(f *fixture) { f.vitals += "unit=containerd failed failed 0 0\n" }, "last words of containerd.service", false},
		"a dead API server": {func(f *fixture) { f.vitals += "component=kube-apiserver kube-apiserver-w1 " + otherID + "\n" },
			"the API server (kube-apiserver) on w1 is not running\nits last log lines:\n  last words of kube-system_kube-apiserver-w1", false},
		"an unread manifest":       {func(f *fixture) { f.vitals += "manifest=999995 vip.yaml\n" }, "has yet to act", false},
		"a failed unit":            {func(f *fixture) { f.vitals += "failed=chrony.service\n" }, "the unit chrony.service on w1 has failed", true},
		"a unit between crashes":   {func(f *fixture) { f.vitals += "restarted=chrony.service active running 3 98000000\n" }, "systemd has restarted it", true},
		"a unit that once crashed": {func(f *fixture) { f.vitals += "restarted=chrony.service active running 1 5000000\n" }, works, true},
		"a manifest without a pod": {func(f *fixture) { f.vitals += "manifest=1 new.yaml\n" }, "shows no pod for the new new.yaml", true},
		"a renamed manifest":       {func(f *fixture) { f.vitals = strings.Replace(f.vitals, "vip.yaml", "lb.yaml", 1) }, works, true},
		"a full disk":              {func(f *fixture) { f.vitals += "disk=99 /\n" }, "is 99% full, and was 40% before", true},
		"no forwarding":            {func(f *fixture) { f.vitals += "forwarding=0\n" }, "ip_forward is 0", true},
		"no name server":           {func(f *fixture) { f.ailments = "ailment=host-dns-servers|no server\n" }, "on w1, no server", true},
		"an unready daemon":        {func(f *fixture) { f.pod(0, kubetest.Unready) }, "the pod default/cni-1 on w1 is not ready", true},
		"a stale pod status":       {func(f *fixture) { f.vitals = strings.Replace(f.vitals, agentID, otherID, 1) }, "its container has ended", true},
		"an unready static":        {func(f *fixture) { f.pod(1, kubetest.Unready) }, "last words of default_vip-w1", true},
		"a static pod is gone":     {(*fixture).dropStaticPod, "the static pod default/vip-w1 has gone from w1", true},
		"a removed manifest":       {func(f *fixture) { f.dropStaticPod(); f.vitals = "" }, works, true},
		"a DaemonSet's rollout": {func(f *fixture) {
			f.pod(0, func(p *corev1.Pod) { kubetest.Unready(p); p.Labels["controller-revision-hash"] = "new" })
		}, works, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.begin("run-1")
			f.want(works)
			c.harm(f)
			f.want(c.want)
			f.begin("run-2")
			f.want(c.want)
		})
		if c.excusable {
			t.Run(name+" from before", func(t *testing.T) {
				f := newFixture(t)
				c.harm(f)
				f.begin("run-1")
				f.want(works)
			})
		}
	}
}

func TestACordonThatWasKilledStillNotesWhatWorks(t *testing.T) {
	f := newFixture(t)
	f.killed = true
	f.begin("run-1")
	f.vitals += "failed=chrony.service\n"
	f.want("the unit chrony.service on w1 has failed")
}

func TestALeaseFromBeforeTheChangeProvesNothing(t *testing.T) {
	f := newFixture(t)
	f.begin("run-1")
	for renewed, want := range map[int64]string{hostClock - 39: "has not reached the API since the last change", hostClock: works} {
		f.With(func(o *kubetest.Objects) {
			o.Lease = &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: time.Unix(renewed, 0)}}}
		})
		f.want(want)
	}
}

func TestOnlyALastingFaultEndsTheWait(t *testing.T) {
	f := newFixture(t)
	f.begin("run-1")
	f.kubelet = "failed failed 0 0"
	exam := f.prover.Examine(f.call, f.call.Host, false)
	hopelessLater := func() bool {
		for _, s := range exam.spells {
			s.first = s.first.Add(-plainPatience)
		}
		return errors.Is(f.look(exam), kube.ErrHopeless)
	}
	got := []bool{hopelessLater(), hopelessLater()}
	f.vitals += "system=starting\n"
	if got = append(got, hopelessLater()); !slices.Equal(got, []bool{false, true, false}) {
		t.Errorf("hopeless at once, later, and while booting: %v", got)
	}
}

func TestSettingsComeFromFilesAndThenFlags(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	s := readSettings(answer{
		"config":   {encode("clusterDNS: [10.96.0.10]\nresolvConf: /a\nhealthzPort: 1"), encode(`{"healthzPort": 0}`)},
		"argument": {"kubelet", "--resolv-conf", "/b", "--container-runtime-endpoint=unix:///run/crio/crio.sock"},
	})
	if s.ResolvConf != "/b" || s.HealthzPort != 0 || s.Runtime != "/run/crio/crio.sock" || !slices.Equal(s.ClusterDNS, []string{"10.96.0.10"}) {
		t.Errorf("%+v", s)
	}
}

func refuseEvents(r *http.Request) int {
	if strings.HasSuffix(r.URL.Path, "/events") {
		return http.StatusForbidden
	}
	return 0
}
