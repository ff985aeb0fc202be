package verdict

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"
)

// kubeadm's add-ons. Each name is also that of its phase, of its image and of its workload.
const (
	kubeProxy = "kube-proxy"
	coreDNS   = "coredns"
)

// Addons lists some of them.
type Addons []string

// AbsentAddons returns those that the cluster has removed or stopped, and that kubeadm must not bring back.
func AbsentAddons(ctx context.Context, api kubernetes.Interface) (absent Addons, err error) {
	daemons, err := api.AppsV1().DaemonSets(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("looking for kube-proxy: %w", err)
	}
	if !slices.ContainsFunc(daemons.Items, func(d appsv1.DaemonSet) bool { return d.Name == kubeProxy && d.Status.DesiredNumberScheduled > 0 }) {
		absent = append(absent, kubeProxy)
	}
	// By its pods, since a role that is good for rolls may not read Deployments.
	pods, err := api.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "k8s-app=kube-dns"})
	if err != nil {
		return nil, fmt.Errorf("looking for CoreDNS: %w", err)
	}
	for i := range pods.Items {
		if strings.HasPrefix(pods.Items[i].Name, coreDNS+"-") {
			return absent, nil
		}
	}
	return append(absent, coreDNS), nil
}

// lookAtAddons names the edits of those that kubeadm replaces.
func (q *inquiry) lookAtAddons(ctx context.Context, api kubernetes.Interface) {
	const phasesFrom = 32
	var config struct{ Proxy, DNS struct{ Disabled bool } }
	_ = yaml.Unmarshal([]byte(q.config.Text()), &config) // kubeadm itself is asked about one that is damaged
	note := func(name string, disabled bool, object metav1.Object, err error) {
		switch {
		case disabled:
			if !slices.Contains(q.absent, name) {
				q.warn(Edits, "", "kubeadm's configuration disables "+name+", so the one that runs stays at its version", "upgrade it yourself")
			}
			return
		case slices.Contains(q.absent, name) || apierrors.IsNotFound(err):
			remedy := "none is needed: orchd keeps kubeadm from installing it"
			if oldest := q.oldest(); q.Target.Minor() < phasesFrom || oldest != nil && oldest.Minor()+1 < phasesFrom {
				remedy = "delete its ConfigMap too, or a kubeadm before 1.32 installs it again"
			}
			q.warn(Edits, "", "the cluster runs no "+name+" of kubeadm's", remedy)
			return
		case err != nil:
			q.unchecked(Edits, "", "the edits of "+name, err)
			return
		}
		for _, entry := range object.GetManagedFields() {
			if entry.Subresource == "" && !slices.Contains([]string{"kubeadm", "kube-controller-manager", "kubectl-rollout"}, entry.Manager) {
				q.warn(Edits, "", fmt.Sprintf("%s has edited kube-system/%s, which kubeadm replaces", entry.Manager, name), "make the edit again after the upgrade")
			}
		}
	}
	proxy, err := api.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, kubeProxy, metav1.GetOptions{})
	note(kubeProxy, config.Proxy.Disabled, proxy, err)
	dns, err := api.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, coreDNS, metav1.GetOptions{})
	note(coreDNS, config.DNS.Disabled, dns, err)
}
