package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// daemonCacheAge is how long one list of DaemonSets serves all Nodes, and doubtedAge how long once it is in doubt.
const (
	daemonCacheAge = 10 * time.Second
	doubtedAge     = 500 * time.Millisecond
)

type daemonSet struct {
	critical, kured                     bool
	kuredLock                           string
	namespace, name, selector, nodeName string
	affinity                            nodeaffinity.RequiredNodeAffinity
	tolerations                         []corev1.Toleration
}

// alwaysTolerated holds the taints for which the DaemonSet controller adds tolerations itself.
var alwaysTolerated = []string{
	corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable, corev1.TaintNodeDiskPressure,
	corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeNetworkUnavailable,
}

// wants reports whether the Node should have a pod of the DaemonSet.
func (d *daemonSet) wants(node Node) bool {
	for _, taint := range node.taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule &&
			!slices.Contains(alwaysTolerated, taint.Key) && !tolerates(d.tolerations, taint) {
			return false
		}
	}
	matches, err := d.affinity.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}})
	return err == nil && matches && (d.nodeName == "" || d.nodeName == node.Name)
}

func (d *daemonSet) key() string { return daemonKey(d.namespace, d.name) }

func (d *daemonSet) owns(p *pod) bool {
	return p.daemon() && p.namespace == d.namespace && p.ownerName == d.name
}

type daemonCache struct {
	mu   sync.Mutex
	read time.Time
	// sets can be read without mu, which is held during a request.
	sets    atomic.Pointer[[]daemonSet]
	doubted atomic.Bool
}

// doubt says that somebody waits on what the list says.
func (d *daemonCache) doubt() { d.doubted.Store(true) }

func (c *Client) daemonSets(ctx context.Context) ([]daemonSet, error) {
	cache := &c.daemons
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if age := time.Since(cache.read); age < doubtedAge || age < daemonCacheAge && !cache.doubted.Load() {
		return *cache.sets.Load(), nil
	}
	var sets []daemonSet
	err := eachPage(ctx, c.api.AppsV1().DaemonSets(metav1.NamespaceAll).List, metav1.ListOptions{}, func(page *appsv1.DaemonSetList) {
		for i := range page.Items {
			if raw := &page.Items[i]; raw.DeletionTimestamp == nil {
				sets = append(sets, trimDaemonSet(raw))
			}
		}
	})
	if err != nil {
		return nil, fmt.Errorf("listing DaemonSets: %w", err)
	}
	cache.read = time.Now()
	cache.sets.Store(&sets)
	cache.doubted.Store(false)
	return sets, nil
}

func trimDaemonSet(raw *appsv1.DaemonSet) daemonSet {
	spec := raw.Spec.Template.Spec
	set := daemonSet{
		namespace: raw.Namespace, name: raw.Name, nodeName: spec.NodeName, tolerations: spec.Tolerations, critical: isCritical(&spec),
		affinity: nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: spec}),
	}
	set.kuredLock = raw.Annotations[KuredLockAnnotation]
	set.kured = set.kuredLock != "" || strings.Contains(raw.Name, "kured")
	if selector, err := metav1.LabelSelectorAsSelector(raw.Spec.Selector); err == nil {
		set.selector = selector.String()
	}
	return set
}
