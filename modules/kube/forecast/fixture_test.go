package forecast

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// A fixture is a cluster whose Nodes have four CPUs, and are in the zone that their first letter names.
type fixture struct {
	Cluster
	drains  Drains
	pods    map[string][]*corev1.Pod
	budgets map[string]*policyv1.PodDisruptionBudget
}

func newFixture(nodes string) *fixture {
	f := &fixture{
		Cluster: Cluster{NewNodes(), NewPods(), NewBudgets(), Volumes{}, Deployments{}},
		drains:  Drains{}, pods: map[string][]*corev1.Pod{}, budgets: map[string]*policyv1.PodDisruptionBudget{},
	}
	for name := range strings.FieldsSeq(nodes) {
		f.node(name, func(*corev1.Node) {})
		f.drains[name] = Drain{}
	}
	return f
}

func (f *fixture) node(name string, change func(*corev1.Node)) {
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: name[:1]}}}
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	n.Status.Allocatable = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourcePods: resource.MustParse("110")}
	change(n)
	f.Nodes.Put(n)
}

func cordoned(n *corev1.Node) { n.Spec.Unschedulable = true }

func reserved(n *corev1.Node) {
	n.Spec.Taints = []corev1.Taint{{Key: "reserved", Effect: corev1.TaintEffectNoSchedule}}
}

// app puts a ready pod of one Deployment on each of the Nodes.
func (f *fixture) app(app, nodes string, changes ...func(*corev1.Pod)) {
	for node := range strings.FieldsSeq(nodes) {
		p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: fmt.Sprint(app, "-", len(f.pods[app])), Labels: map[string]string{"app": app},
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: app + "-hash", Controller: new(true)}},
		}}
		p.Spec = corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{}}}
		p.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
		for _, change := range changes {
			change(p)
		}
		f.pods[app] = append(f.pods[app], p)
		f.Pods.Put(p)
	}
}

func bare(p *corev1.Pod)    { p.OwnerReferences = nil }
func daemon(p *corev1.Pod)  { p.OwnerReferences[0].Kind = "DaemonSet" }
func unready(p *corev1.Pod) { p.Status.Conditions = nil }

func pinned(p *corev1.Pod) {
	p.Spec.NodeSelector = map[string]string{corev1.LabelHostname: p.Spec.NodeName}
}

func emptyDir(p *corev1.Pod) {
	p.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
}

func tolerating(key string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Tolerations = []corev1.Toleration{{Key: key, Operator: corev1.TolerationOpExists}}
	}
}

func cpus(amount string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
	}
}

func terms(app, topology string) []corev1.PodAffinityTerm {
	return []corev1.PodAffinityTerm{{TopologyKey: topology, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}}}
}

func apart(topology string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: terms(p.Labels["app"], topology),
		}}
	}
}

// volume gives the pod a volume that only Nodes with the same value of a label as its own can mount.
func (f *fixture) volume(key string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: p.Name}
		p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
		v := &corev1.PersistentVolume{Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound}}
		v.Spec.ClaimRef = &corev1.ObjectReference{Namespace: p.Namespace, Name: p.Name}
		v.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{f.Nodes.domainOf(p.Spec.NodeName, key)}},
			},
		}}}}
		f.Volumes.Put(v)
	}
}

// budget covers an app as it is now. limit is like "max 1" or "min 50%".
func (f *fixture) budget(app, limit string, changes ...func(*policyv1.PodDisruptionBudget)) {
	b := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: app}}
	b.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
	expected := len(f.pods[app])
	amount := new(intstr.Parse(limit[4:]))
	desired := scaled(amount, expected)
	if strings.HasPrefix(limit, "max") {
		b.Spec.MaxUnavailable, desired = amount, expected-desired
	} else {
		b.Spec.MinAvailable = amount
	}
	healthy := len(slices.DeleteFunc(slices.Clone(f.pods[app]), func(p *corev1.Pod) bool { return p.Status.Conditions == nil }))
	b.Status = policyv1.PodDisruptionBudgetStatus{
		ExpectedPods: int32(expected), DesiredHealthy: int32(desired), CurrentHealthy: int32(healthy), DisruptionsAllowed: int32(max(0, healthy-desired)),
	}
	for _, change := range changes {
		change(b)
	}
	f.budgets[b.Name] = b
	f.Budgets.Put(b)
}

func named(name string) func(*policyv1.PodDisruptionBudget) {
	return func(b *policyv1.PodDisruptionBudget) { b.Name = name }
}

func exhausted(b *policyv1.PodDisruptionBudget) { b.Status.DisruptionsAllowed = 0 }

// wantSentences wants one sentence for each of the parts, which are separated by bars.
func wantSentences(t *testing.T, what string, got []string, parts string) {
	t.Helper()
	want := strings.FieldsFunc(parts, func(r rune) bool { return r == '|' })
	if !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}
