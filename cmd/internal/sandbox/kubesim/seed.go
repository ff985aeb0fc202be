package kubesim

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	controlPlaneRole   = "node-role.kubernetes.io/control-plane"
	endpointAnnotation = "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint"

	// The shape of what Options.PodsPerNode adds.
	replicasPerApp   = 20
	appsPerNamespace = 50
)

var tolerateAll = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}

// plant runs build so that the pods it causes are ready at once, and on the given machine if there is one.
func (c *Cluster) plant(on *machine, build func()) {
	c.planting, c.scheduler.pinned = true, on
	build()
	c.work.settle()
	c.planting, c.scheduler.pinned = false, nil
}

func (c *Cluster) seed() {
	c.addNamespace(metav1.NamespaceDefault)
	c.addNamespace(metav1.NamespaceSystem)
	c.daemonSets.put(newDaemonSet("kube-proxy", nodeCritical))
	c.daemonSets.put(newDaemonSet("log-agent", ""))

	carriers := 0
	for _, spec := range c.opts.Nodes {
		if !spec.ControlPlane {
			carriers++
		}
	}
	// Without a second worker, the pods of a drained one need the control planes.
	dedicated := carriers >= 2
	if !dedicated {
		carriers = len(c.opts.Nodes)
	}
	for _, spec := range c.opts.Nodes {
		c.addNode(spec, dedicated)
	}
	c.addApp(newDeployment(metav1.NamespaceDefault, "web", 3), policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(2))})
	c.addLoad(carriers * c.opts.PodsPerNode)
	for _, app := range c.opts.Apps {
		c.plantApp(app)
	}
}

func (c *Cluster) addNamespace(name string) {
	if c.namespaces.get(named(name)) == nil {
		c.namespaces.put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
}

func (c *Cluster) addNode(spec NodeSpec, dedicatedControlPlane bool) {
	node := newNode(spec, max(110, 4*c.opts.PodsPerNode))
	if spec.ControlPlane && dedicatedControlPlane {
		node.Spec.Taints = []corev1.Taint{{Key: controlPlaneRole, Effect: corev1.TaintEffectNoSchedule}}
	}
	c.nodes.put(node)
	if spec.ControlPlane {
		for _, component := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
			c.pods.put(newMirrorPod(node, component, spec.APIEndpoint))
		}
	}
}

func (c *Cluster) addLoad(pods int) {
	for app := 0; pods > 0; app, pods = app+1, pods-replicasPerApp {
		namespace := fmt.Sprintf("team-%d", app/appsPerNamespace)
		c.addNamespace(namespace)
		c.addApp(newDeployment(namespace, fmt.Sprintf("app-%d", app), min(pods, replicasPerApp)),
			policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromString("25%"))})
	}
}

// addApp adds a deployment under a budget. A lone node could never be drained with one, so it gets none.
func (c *Cluster) addApp(deployment *appsv1.Deployment, budget policyv1.PodDisruptionBudgetSpec) {
	c.deployments.put(deployment)
	c.work.settle()
	if len(c.opts.Nodes) > 1 {
		c.addBudget(deployment, budget)
	}
}

// addBudget waits for the pods, so that the budget's record does not begin with none of them ready.
func (c *Cluster) addBudget(deployment *appsv1.Deployment, spec policyv1.PodDisruptionBudgetSpec) {
	c.work.settle()
	spec.Selector = deployment.Spec.Selector
	c.budgets.put(&policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: deployment.Namespace, Name: deployment.Name}, Spec: spec,
	})
}

func newNode(spec NodeSpec, maxPods int) *corev1.Node {
	labels := map[string]string{corev1.LabelHostname: spec.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	if spec.Zone != "" {
		labels[corev1.LabelTopologyZone] = spec.Zone
	}
	if spec.ControlPlane {
		labels[controlPlaneRole], labels[corev1.LabelNodeExcludeBalancers] = "", ""
	}
	room := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("16"),
		corev1.ResourceMemory: resource.MustParse("64Gi"),
		corev1.ResourcePods:   resource.MustParse(fmt.Sprint(maxPods)),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: spec.Name, Labels: labels},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room, Conditions: kubeletReady(),
			Images:    []corev1.ContainerImage{{Names: []string{"registry.k8s.io/pause:3.10"}}},
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: spec.Address}, {Type: corev1.NodeHostName, Address: spec.Name}},
			NodeInfo: corev1.NodeSystemInfo{
				BootID: spec.BootID, KubeletVersion: Version,
				OperatingSystem: "linux", Architecture: "amd64", OSImage: "Debian GNU/Linux 12 (bookworm)",
			},
		},
	}
}

func newMirrorPod(node *corev1.Node, component, apiEndpoint string) *corev1.Pod {
	template := newTemplate(component)
	template.Labels = map[string]string{"component": component, "tier": "control-plane"}
	template.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: component}
	if component == "kube-apiserver" && apiEndpoint != "" {
		template.Annotations[endpointAnnotation] = apiEndpoint
	}
	template.Spec.NodeName, template.Spec.PriorityClassName = node.Name, nodeCritical
	pod := podFrom(node, component+"-"+node.Name, &template)
	pod.Namespace = metav1.NamespaceSystem
	return pod
}

func newTemplate(app string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app}},
		Spec: corev1.PodSpec{
			Containers:                    []corev1.Container{{Name: "main", Image: app + ":" + Version}},
			TerminationGracePeriodSeconds: new(int64(corev1.DefaultTerminationGracePeriodSeconds)),
		},
	}
}

func newDeployment(namespace, name string, replicas int) *appsv1.Deployment {
	template := newTemplate(name)
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(replicas)), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
		},
	}
}

func newDaemonSet(name, priorityClass string) *appsv1.DaemonSet {
	template := newTemplate(name)
	template.Spec.PriorityClassName, template.Spec.Tolerations = priorityClass, tolerateAll
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name},
		Spec:       appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	}
}
