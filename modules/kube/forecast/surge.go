package forecast

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Deployments holds those that have a single replica, each with what forbids a second one, if anything does.
type Deployments map[name]string

// Put adds a Deployment, if it has a single replica.
func (index Deployments) Put(raw *appsv1.Deployment) {
	id := name{Namespace: raw.Namespace, Name: raw.Name}
	switch controller := metav1.GetControllerOfNoCopy(raw); {
	case ptr.Deref(raw.Spec.Replicas, 1) != 1:
	case controller != nil:
		index[id] = controller.Kind + " " + controller.Name + " controls its Deployment"
	case raw.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		index[id] = "its Deployment's strategy, Recreate, asks for one pod at a time"
	default:
		index[id] = ""
	}
}

// PutAutoscaler marks the autoscaler's Deployment, which must have been put before.
func (index Deployments) PutAutoscaler(raw *autoscalingv2.HorizontalPodAutoscaler) {
	id := name{Namespace: raw.Namespace, Name: raw.Spec.ScaleTargetRef.Name}
	if _, single := index[id]; single && raw.Spec.ScaleTargetRef.Kind == "Deployment" {
		index[id] = "autoscaler " + raw.Name + " controls its Deployment"
	}
}

// Surges names, as NAMESPACE/NAME, the Deployments that need a second replica for the Node to be drained.
func (c Cluster) Surges(node string) (surges []string) {
	shares := c.sharesOn(node)
	for i := range shares {
		if s := &shares[i]; c.surges(s, Drain{Surge: true}) {
			surges = append(surges, deploymentOf(s.pods[0]).String())
		}
	}
	return surges
}

func (c Cluster) surges(s *share, drain Drain) bool {
	return drain.Surge && s.wantsSecondReplica() && c.surgeObstacle(s.pods[0]) == ""
}

// wantsSecondReplica reports whether the budget keeps a Deployment's only pod, and would let one of two go.
func (s *share) wantsSecondReplica() bool {
	least, p := s.spec.MinAvailable, s.pods[0]
	return len(s.rivals) == 0 && len(s.pods) == 1 && p.owner.kind == "ReplicaSet" && s.drawsOn(p) && s.allowed() == 0 &&
		least != nil && scaled(least, 2) == 1 && (s.status.ExpectedPods == 1 || least.Type == intstr.Int && s.status.CurrentHealthy == 1)
}

func (c Cluster) surgeObstacle(p *pod) string {
	obstacle, single := c.Deployments[deploymentOf(p)]
	switch {
	case !single:
		return "it is not the only replica of a Deployment"
	case obstacle == "" && slices.ContainsFunc(c.Volumes.of(p), func(v volume) bool { return !v.shared }):
		return "only one Node at a time can mount its volume"
	case obstacle == "" && p.toleratesCordon():
		return "it tolerates the cordon, so a second replica might start on the same Node"
	}
	return obstacle
}

// deploymentOf goes by the ReplicaSet's name, which is its Deployment's with a hash.
func deploymentOf(p *pod) name {
	return name{Namespace: p.Namespace, Name: p.owner.name[:max(0, strings.LastIndex(p.owner.name, "-"))]}
}
