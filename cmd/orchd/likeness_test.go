package main

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

// disownEtcd has kubeadm's configuration call the control planes' etcd external, as Kubespray's does.
func (a *admin) disownEtcd() {
	a.t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", a.KubeconfigPath())
	if err != nil {
		a.t.Fatal(err)
	}
	configMaps := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(metav1.NamespaceSystem)
	setup, err := configMaps.Get(a.t.Context(), "kubeadm-config", metav1.GetOptions{})
	if err == nil {
		setup.Data["ClusterConfiguration"] = strings.Replace(setup.Data["ClusterConfiguration"], "local:", "external:", 1)
		_, err = configMaps.Update(a.t.Context(), setup, metav1.UpdateOptions{})
	}
	if err != nil {
		a.t.Fatal(err)
	}
}

func TestAMemberOutsideKubeadmLeavesOnlyByForce(t *testing.T) {
	a := newCluster(t, size(3, 1), withSpares(1))
	a.disownEtcd()
	a.orchd(3, "remove", "cp2", "--replacement", "spare1").says("etcd would shrink")
	a.orchd(3, forcibly("cp2", "--replacement", "spare1")...).says("etcd would shrink")
	a.orchd(3, "remove", "cp2").says("runs outside kubeadm", "Kubespray")
	a.orchd(0, "plan", "join", "target=spare1", "role=control-plane").says("spare1 gets no etcd member")
	a.wantStory()

	a.mustInject("down=cp2")
	a.orchd(0, forcibly("cp2")...).says("left for you to wipe", "--etcd-servers")
	a.wantMembers("cp1", "cp3")
}

func TestAJoinIsRefusedWhatTheOthersHaveAndItWouldLack(t *testing.T) {
	a := newCluster(t, size(3, 2), withSpares(2))
	const edit = "echo '    - --profiling=false' >>/etc/kubernetes/manifests/kube-apiserver.yaml"
	join := []string{"plan", "join", "target=spare1", "role=control-plane"}
	a.mustRun("cp1", edit)
	a.mustRun("cp2", edit)
	a.orchd(0, join...)
	a.orchd(3, "remove", "cp2", "--replacement", "spare1").says("kube-apiserver.yaml: flag --profiling", "discard_edits=true")
	a.mustRun("cp3", edit)
	a.orchd(3, join...).says("cp1, cp2, cp3", "flag --profiling")
	a.orchd(0, append(join, "discard_edits=true")...).says("spare1 will lack these edits")
	a.orchd(3, append(join, "patches=/patches")...).says("spare1 has no folder /patches")

	for _, worker := range []string{"worker1", "worker2"} {
		a.mustRun(worker, `mkdir -p /etc/default /etc/kubernetes/manifests && touch /etc/kubernetes/manifests/proxy.yml &&
			echo KUBELET_EXTRA_ARGS=--cloud-provider=external >/etc/default/kubelet`)
	}
	a.orchd(3, "run", "join", "target=spare1").says("proxy.yml, and spare1 lacks it", "drop_kubelet_flags=cloud-provider")
	a.wantStory()
	a.orchd(0, "remove", "worker1", "--replacement", "spare2", "without=/etc/kubernetes/manifests/proxy.yml", "drop_kubelet_flags=cloud-provider")
}

func TestANodeThatCannotBeResetIsRefusedBeforeItsDrain(t *testing.T) {
	a := newCluster(t, size(1, 2))
	a.mustRun("worker1", "printf 'exit 1' >/usr/local/bin/kubeadm && chmod +x /usr/local/bin/kubeadm")
	a.orchd(3, "remove", "worker1").says("no working kubeadm")
	a.wantUntouched()
}
