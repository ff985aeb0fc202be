package recreatestate

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"orchd/engine/state"
	"orchd/modules/host/hosttest"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/upgrade"
)

const stock = `metadata: {annotations: {kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint: "192.0.2.1:6443"}}
spec: {containers: [{name: kube-apiserver, command: [kube-apiserver]}]}`

type warnings struct{ strings.Builder }

func (*warnings) Waiting(string, ...any)            {}
func (w *warnings) Warn(format string, args ...any) { fmt.Fprintf(w, format, args...) }

func TestEachLossIsRefusedUntilItIsAccepted(t *testing.T) {
	shell, ctx := hosttest.New(t), t.Context()
	shell.Write("/stock", stock)
	shell.Write("/etc/kubernetes/manifests/kube-apiserver.yaml", strings.Replace(stock, "apiserver]", "apiserver, --audit-policy-file=/audit]", 1))
	shell.Write("/var/lib/kubelet/kubeadm-flags.env", `KUBELET_KUBEADM_ARGS="--node-ip=192.0.2.1"`)
	shell.Fake("kubeadm", `[ $1 = version ] || cp stock "$KUBEADM_INIT_DRYRUN_DIR/kube-apiserver.yaml"`)
	cp1 := &state.Host{Name: "cp1", Roles: []string{state.RoleControlPlane}}
	var warned warnings
	check := func(u unedited) error {
		return errors.Join(
			u.checkKubelet(ctx, shell, cp1), u.checkManifests(ctx, &warned, shell, cp1, upgrade.Config{}), u.checkModel(ctx, shell, cp1, &kubeadm.Setup{}))
	}

	refusal := fmt.Sprint(check(unedited{}))
	for _, want := range []string{"drop_kubelet_flags=node-ip", "flag --audit-policy-file", "without=/audit"} {
		if !strings.Contains(refusal, want) {
			t.Errorf("no %q in\n%s", want, refusal)
		}
	}
	err := check(unedited{Discard: true, DropFlags: []string{"node-ip"}, Without: []string{"/audit"}})
	if err != nil || !strings.Contains(warned.String(), "flag --audit-policy-file") {
		t.Errorf("got %v, with the warnings %q", err, warned.String())
	}
}
