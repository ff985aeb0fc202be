package forecast

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
)

type pod struct {
	name
	node     string
	labels   map[string]string
	owner    owner
	requests resources
	priority int32
	// startup is how long it took to become ready, or 0 where that is unknown.
	startup time.Duration
	// emptyDir is the name of its first such volume.
	emptyDir string
	// demands is nil for the many pods that ask a Node for nothing but room.
	demands *demands

	// stays says that a drain leaves it alone.
	stays bool
	// mustFinish says that a drain waits for its end. One that only asksToStay has no end to wait for.
	mustFinish, asksToStay                bool
	pending, terminating, ready, consents bool
}

// An owner is a pod's controller. It has no kind where there is none.
type owner struct{ namespace, kind, name string }

// demands are what a pod asks of a Node besides room.
type demands struct {
	selector    map[string]string
	affinity    *corev1.Affinity
	tolerations []corev1.Toleration
	claims      []string
	hostPorts   []corev1.ContainerPort
	// spread holds the topology spread constraints that the scheduler enforces.
	spread []corev1.TopologySpreadConstraint
}

var noDemands demands

func trimPod(raw *corev1.Pod) *pod {
	p := &pod{
		name: name{Namespace: raw.Namespace, Name: raw.Name}, node: raw.Spec.NodeName, labels: raw.Labels,
		requests: resourcesOf(resource.PodRequests(raw, resource.PodResourcesOptions{})), priority: scheduling.PodPriority(raw),
		pending: raw.Status.Phase == corev1.PodPending, terminating: raw.DeletionTimestamp != nil,
		consents: raw.Annotations[EvictableAnnotation] == "true", mustFinish: MustFinish(raw), asksToStay: asksToStay(raw),
	}
	p.requests.pods = 1
	if controller := metav1.GetControllerOfNoCopy(raw); controller != nil {
		p.owner = owner{raw.Namespace, controller.Kind, controller.Name}
	}
	_, mirror := raw.Annotations[corev1.MirrorPodAnnotationKey]
	p.stays = mirror || p.owner.kind == "DaemonSet"
	for _, c := range raw.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			p.ready, p.startup = true, startupBetween(raw.CreationTimestamp, c.LastTransitionTime)
		}
	}
	if i := slices.IndexFunc(raw.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }); i >= 0 {
		p.emptyDir = raw.Spec.Volumes[i].Name
	}
	p.demands = demandsOf(&raw.Spec, p.stays)
	return p
}

// longestStartup is the most that is believed. A pod that shows more has restarted, or was unready, since it began.
const longestStartup = 30 * time.Minute

func startupBetween(created, ready metav1.Time) time.Duration {
	if took := ready.Sub(created.Time); !ready.IsZero() && took >= 0 && took <= longestStartup {
		return max(took, time.Second) // the API keeps whole seconds
	}
	return 0
}

func demandsOf(spec *corev1.PodSpec, stays bool) *demands {
	var d demands
	for i := range spec.Containers {
		for _, port := range spec.Containers[i].Ports {
			if port.HostPort != 0 {
				d.hostPorts = append(d.hostPorts, port)
			}
		}
	}
	if !stays {
		d.selector, d.affinity = spec.NodeSelector, spec.Affinity
		for _, toleration := range spec.Tolerations {
			// Every pod has these two, and no pod is seated on such a Node.
			if toleration.Key != corev1.TaintNodeNotReady && toleration.Key != corev1.TaintNodeUnreachable {
				d.tolerations = append(d.tolerations, toleration)
			}
		}
		for _, constraint := range spec.TopologySpreadConstraints {
			if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
				d.spread = append(d.spread, constraint)
			}
		}
		for i := range spec.Volumes {
			if claim := spec.Volumes[i].PersistentVolumeClaim; claim != nil {
				d.claims = append(d.claims, claim.ClaimName)
			}
		}
	}
	if d.affinity == nil && len(d.selector)+len(d.tolerations)+len(d.claims)+len(d.hostPorts)+len(d.spread) == 0 {
		return nil
	}
	return new(d)
}

func (p *pod) asks() *demands {
	if p.demands == nil {
		return &noDemands
	}
	return p.demands
}

// leaves reports whether a drain has yet to evict the pod.
func (p *pod) leaves() bool { return !p.stays && !p.terminating }

// asksBudgets reports whether its budgets have a say in a drain. The eviction API asks none about a Pending pod.
func (p *pod) asksBudgets() bool { return p.leaves() && !p.pending && !p.mustFinish }

func (p *pod) tolerates(taints ...corev1.Taint) bool {
	_, barred := scheduling.FindMatchingUntoleratedTaint(klog.Logger{}, taints, p.asks().tolerations, nil, true)
	return !barred
}

// needsSeat reports whether the pod's successor must find another Node. One that tolerates the cordon need not.
func (p *pod) needsSeat() bool {
	return p.leaves() && p.owner.kind != "" && !p.mustFinish && !p.toleratesCordon()
}

func (p *pod) toleratesCordon() bool {
	return p.tolerates(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
}
