package kubesim

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// An App is a workload in the namespace default whose pods begin on given nodes.
type App struct {
	Name string
	// Nodes holds, for each replica, the node that it begins on.
	Nodes []string
	// Pinned replicas can run nowhere else, as with a local volume. The others belong to a Deployment.
	Pinned bool
	// MaxUnavailable, or else MinAvailable, is its budget. With neither it has none.
	MaxUnavailable, MinAvailable int
	// MilliCPU is what each replica requests. A node has 16,000.
	MilliCPU int64
	// StartsIn, if set, replaces Options.PodStart.
	StartsIn time.Duration
}

func (c *Cluster) plantApp(app App) {
	deployment := newDeployment(metav1.NamespaceDefault, app.Name, len(app.Nodes))
	template := &deployment.Spec.Template
	template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{
		corev1.ResourceCPU: *resource.NewMilliQuantity(app.MilliCPU, resource.DecimalSI),
	}
	if app.StartsIn > 0 {
		template.Annotations = map[string]string{startsIn: app.StartsIn.String()}
	}
	if app.Pinned {
		for i, node := range app.Nodes {
			set := &appsv1.StatefulSet{
				ObjectMeta: metav1.ObjectMeta{Namespace: deployment.Namespace, Name: fmt.Sprintf("%s-%d", app.Name, i)},
				Spec:       appsv1.StatefulSetSpec{Replicas: new(int32(1)), Selector: deployment.Spec.Selector, Template: *template},
			}
			set.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
			c.statefulSets.put(set)
		}
	} else {
		for _, node := range app.Nodes {
			c.scheduler.seats = append(c.scheduler.seats, c.machines[node])
		}
		c.deployments.put(deployment)
	}
	c.work.settle()
	if app.MaxUnavailable > 0 {
		c.addBudget(deployment, policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt(app.MaxUnavailable))})
	} else if app.MinAvailable > 0 {
		c.addBudget(deployment, policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt(app.MinAvailable))})
	}
}
