package verdict

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"orchd/engine/state"
	"orchd/modules/host/hosttest"
	"orchd/modules/kubeadm/upgrade"
)

func inquiryFor(target string) *inquiry {
	return &inquiry{Question: Question{Target: upgrade.Oldest(target)}, Findings: &Findings{}, run: &state.Run{}}
}

// wantFindings takes some words of each blocker and of each warning.
func wantFindings(t *testing.T, q *inquiry, blockers, warnings []string) {
	t.Helper()
	gotBlockers, gotWarnings := q.Lines(nil)
	for _, c := range [][2][]string{{gotBlockers, blockers}, {gotWarnings, warnings}} {
		fits := len(c[0]) == len(c[1])
		for i := 0; fits && i < len(c[0]); i++ {
			fits = strings.Contains(c[0][i], c[1][i])
		}
		if !fits {
			t.Errorf("for %s got %q, want %q", q.Target, c[0], c[1])
		}
	}
}

func TestOrchdKnowsAsFarAsItsGoTypes(t *testing.T) {
	if module, err := os.ReadFile("../../../go.mod"); err != nil || !bytes.Contains(module, fmt.Appendf(nil, "\tk8s.io/api v0.%d.", knownMinor)) {
		t.Errorf("knownMinor is not that of k8s.io/api (%v); see what the new version asks of hosts and of etcd, and move it", err)
	}
	q := inquiryFor(fmt.Sprintf("1.%d.0", knownMinor+1))
	q.lookAtCluster(t.Context())
	wantFindings(t, q, nil, []string{"this orchd knows Kubernetes up to"})
}

func TestFindingsAreJoinedAndMayBeIgnored(t *testing.T) {
	q := inquiryFor("1.34.3")
	for _, host := range []string{"b", "a", "b"} {
		q.block(Flags, host, "it\n  fails.", "mend it")
		q.block(Etcd, host, "no image", "get it")
	}
	wantFindings(t, q, []string{"etcd, on a, b: no image. Remedy: get it", "flags, on a, b: it fails. Remedy: mend it; or ignore_findings=flags"}, nil)
	if blockers, warnings := q.Lines([]Subject{Flags}); len(blockers) != 1 || len(warnings) != 1 {
		t.Errorf("got %q and %q", blockers, warnings)
	}
}

func TestOnlyCallsToWhatTheTargetRemovesBlock(t *testing.T) {
	const metrics = `# TYPE apiserver_requested_deprecated_apis gauge
apiserver_requested_deprecated_apis{group="",removed_release="",resource="endpoints",subresource="",version="v1"} 1
apiserver_requested_deprecated_apis{group="flowcontrol.apiserver.k8s.io",removed_release="1.32",resource="flowschemas",subresource="",version="v1beta3"} 1
`
	for target, want := range map[string][]string{"1.31.9": nil, "1.34.3": {"on cp1: since its API server started, something has called flowschemas"}} {
		q := inquiryFor(target)
		q.noteCallers("cp1", metrics)
		wantFindings(t, q, want, nil)
	}
}

func TestHelmsReleasesAreRead(t *testing.T) {
	release, _ := json.Marshal(map[string]string{
		"manifest": "---\n# Source: a\n---\napiVersion: v1\nkind: Service\n---\napiVersion: flowcontrol.apiserver.k8s.io/v1beta3\nkind: FlowSchema\n",
	})
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write(release)
	_ = zipper.Close()
	secret := func(name, status, content string) *corev1.Secret {
		labels := map[string]string{"owner": "helm", "status": status, "name": name}
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: name, Labels: labels}, Data: map[string][]byte{"release": []byte(content)}}
	}
	stored := base64.StdEncoding.EncodeToString(zipped.Bytes())
	q := inquiryFor("1.32.3")
	q.lookAtHelm(t.Context(), fake.NewClientset(secret("shop", "deployed", stored), secret("old", "superseded", stored), secret("odd", "deployed", "?")))
	wantFindings(t, q, nil, []string{"apps/odd could not be checked", "apps/shop holds a FlowSchema of flowcontrol.apiserver.k8s.io/v1beta3, which 1.32 removes"})
}

func TestAWebhookThatIsDownBlocksUnlessItsFailureIsIgnored(t *testing.T) {
	hook := func(name string, policy admissionv1.FailurePolicyType) admissionv1.MutatingWebhook {
		service := &admissionv1.ServiceReference{Namespace: "apps", Name: name}
		return admissionv1.MutatingWebhook{Name: name, FailurePolicy: &policy, ClientConfig: admissionv1.WebhookClientConfig{Service: service}}
	}
	endpoints := func(name string, ready bool) *discoveryv1.EndpointSlice {
		return &discoveryv1.EndpointSlice{
			ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: name, Labels: map[string]string{discoveryv1.LabelServiceName: name}},
			Endpoints:  []discoveryv1.Endpoint{{Conditions: discoveryv1.EndpointConditions{Ready: &ready}}},
		}
	}
	q := inquiryFor("1.34.3")
	q.lookAtWebhooks(t.Context(), fake.NewClientset(endpoints("up", true), endpoints("unready", false), &admissionv1.MutatingWebhookConfiguration{
		Webhooks: []admissionv1.MutatingWebhook{hook("up", admissionv1.Fail), hook("unready", admissionv1.Fail), hook("gone", admissionv1.Ignore), {Name: "by-url"}},
	}))
	wantFindings(t, q, []string{"webhook unready is down"}, []string{"webhook gone is down"})
}

func TestAddonsThatDoNotRunAreAbsent(t *testing.T) {
	for scheduled, want := range []string{"[kube-proxy] <nil>", "[] <nil>"} {
		api := fake.NewClientset(
			&appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: kubeProxy}, Status: appsv1.DaemonSetStatus{DesiredNumberScheduled: int32(scheduled)}},
			&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "coredns-1-a", Labels: map[string]string{"k8s-app": "kube-dns"}}})
		if got := fmt.Sprint(AbsentAddons(t.Context(), api)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := fmt.Sprint(AbsentAddons(t.Context(), fake.NewClientset())); got != "[kube-proxy coredns] <nil>" {
		t.Errorf("got %s", got)
	}
}

func TestWhatHostsNeedDependsOnTheTarget(t *testing.T) {
	const cgroups, runtime = "cgroup v1", "containerd 1.7.2"
	for _, c := range []struct {
		target, config     string
		blockers, warnings []string
	}{
		{"1.33.4", "", nil, nil},
		{"1.34.3", "", nil, []string{cgroups, runtime}},
		{"1.35.0", "", []string{cgroups}, []string{runtime}},
		{"1.38.0", "failCgroupV1: false", []string{runtime}, nil},
	} {
		q := &hostInquiry{inquiry: inquiryFor(c.target), host: &state.Host{Facts: map[string]string{"runtime_version": runtime}}}
		q.lookAtMachine(machine{cgroupV1: true}, parseKubeletConfig([]byte(c.config)))
		wantFindings(t, q.inquiry, c.blockers, c.warnings)
	}
}

func TestEtcdsPath(t *testing.T) {
	for _, c := range [][3]string{
		{"3.5.21", "3.6.5", "3.5.32"}, {"3.5.15", "3.7.0", "3.5.32"}, {"3.6.5", "3.7.0", "3.6.11"},
		{"3.5.32", "3.6.5", ""}, {"3.5.15", "3.5.21", ""}, {"3.6.5", "3.6.5", ""}, {"3.6.5", "3.5.21", ""},
	} {
		step := StepBefore(upgrade.Oldest(c[0]), upgrade.Oldest(c[1]))
		if (step == nil) != (c[2] == "") || step != nil && step.String() != c[2] {
			t.Errorf("from %s to %s: got %v", c[0], c[1], step)
		}
	}
}

func TestDownloadsMustLeaveTheKubeletsReserve(t *testing.T) {
	for _, c := range []struct {
		config, fetched string
		blockers        []string
	}{
		{"", "", []string{"/var/lib/containerd has 15100 MiB free, and the images need 200 MiB above the 15000 MiB at which"}},
		{"", "1.34.3", nil},
		{"evictionHard: {imagefs.available: 1Gi}", "", nil},
		{"evictionHard: {imagefs.available: 20Gi}", "", []string{"above the 20480 MiB"}},
		{"evictionHard: {memory.available: 1Gi}", "", nil},
	} {
		q := &hostInquiry{inquiry: inquiryFor("1.34.3"), host: &state.Host{}}
		m := machine{disks: map[string]disk{"/var/lib/containerd": {100_000, 15_100}}, fetched: []string{c.fetched}}
		if q.hasRoom(m, parseKubeletConfig([]byte(c.config)), []string{"1.34.3"}) != (c.blockers == nil) {
			t.Errorf("wrong about %+v", c)
		}
		wantFindings(t, q.inquiry, c.blockers, nil)
	}
}

func TestOnlyOneKubeadmCleansTheKubeletsFlags(t *testing.T) {
	h := hosttest.New(t)
	h.Write("/var/lib/kubelet/kubeadm-flags.env", `KUBELET_KUBEADM_ARGS="`+cleanedFlag+`=pause"`)
	for hop, want := range map[string]int{"1.35.2": 1, "1.34.3": 2} {
		q := &hostInquiry{inquiryFor("1.36.1"), &state.Host{Hops: []string{hop}}, h}
		if got := q.withoutCleaned(t.Context(), []string{cleanedFlag + "=pause", cleanedFlag + "=own"}); len(got) != want {
			t.Errorf("after %s the kubelet has %q", hop, got)
		}
	}
}
