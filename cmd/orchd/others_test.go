package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"orchd/cmd/internal/sandbox"
)

// These tests change the cluster under a live run, as operators, autoscalers and kured do.

// A rollInProgress is an update of three workers that is held in a hook on one of them.
type rollInProgress struct {
	*admin
	api  *kubernetes.Clientset
	run  *process
	held string
}

// noBudgets lets a test take Nodes away without the sandbox blaming orchd for it.
func noBudgets(a *admin) {
	budgets := a.client().PolicyV1().PodDisruptionBudgets
	all, err := budgets("").List(a.t.Context(), metav1.ListOptions{})
	a.must(err)
	for _, budget := range all.Items {
		a.must(budgets(budget.Namespace).Delete(a.t.Context(), budget.Name, metav1.DeleteOptions{}))
	}
}

func (a *admin) client() *kubernetes.Clientset {
	config, err := clientcmd.BuildConfigFromFlags("", a.KubeconfigPath())
	a.must(err)
	config.QPS = -1
	return kubernetes.NewForConfigOrDie(config)
}

func (a *admin) must(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

func newRoll(t *testing.T, hook, held string, options ...option) *rollInProgress {
	config := withConfig(fmt.Sprintf("hooks:\n  %s: [{cmd.run: '%s'}]\n  cleanup: [{cmd.run: logger cleanup}]\n", hook, gate))
	a := newCluster(t, slices.Concat([]option{size(1, 3), upToDate("cp1"), config}, options)...)
	noBudgets(a)
	for name := range a.Report().Kubernetes.Nodes {
		if name != held {
			a.open(name)
		}
	}
	return &rollInProgress{admin: a, api: a.client(), held: held}
}

func (r *rollInProgress) begin(args ...string) *rollInProgress {
	r.run = r.start(append([]string{"run", "update"}, args...)...)
	r.awaitEvent(sandbox.EventLog, r.held+" begin")
	return r
}

func (r *rollInProgress) goOn() *process {
	r.open(r.held)
	return r.run
}

func (r *rollInProgress) deleteNode(name string) {
	r.must(r.api.CoreV1().Nodes().Delete(r.t.Context(), name, metav1.DeleteOptions{}))
}

// register makes a Node like an existing one, which it first deletes if it is to have the same name.
func (r *rollInProgress) register(name, like string) {
	node, err := r.api.CoreV1().Nodes().Get(r.t.Context(), like, metav1.GetOptions{})
	r.must(err)
	if name == like {
		r.deleteNode(name)
		time.Sleep(time.Until(node.CreationTimestamp.Add(time.Second))) // the API's clock has no finer grain
	}
	fresh := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: node.Labels}, Status: node.Status}
	delete(fresh.Labels, corev1.LabelNodeExcludeBalancers)
	_, err = r.api.CoreV1().Nodes().Create(r.t.Context(), fresh, metav1.CreateOptions{})
	r.must(err)
}

func (r *rollInProgress) setReady(name string, status corev1.ConditionStatus) {
	r.must(r.api.CoreV1().RESTClient().Patch("application/merge-patch+json").Resource("nodes").Name(name).SubResource("status").
		Body(fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":%q}]}}`, status)).Do(r.t.Context()).Error())
}

const autoscalerTaint = `{"spec":{"taints":[{"key":"ToBeDeletedByClusterAutoscaler","value":"1","effect":"NoSchedule"}]}}`

func TestNodesThatGoWhileTheyWaitAreLeftOut(t *testing.T) {
	r := newRoll(t, "pre-reboot", "worker1", size(1, 5)).begin()
	r.deleteNode("worker2")
	r.editNode("worker3", autoscalerTaint)
	r.register("worker4", "worker4")
	r.goOn().exits(5).says("worker2: its Node has been deleted\n", "worker3: the cluster autoscaler is removing", "worker4: its Node has been deleted and has registered again")
	r.wantReboots("worker1", "worker5")

	r.orchd(0, "plan", "update").says("the cluster autoscaler is removing")
	r.deleteNode("worker3")
	r.orchd(0, "run", "update")
	r.wantReboots("worker1", "worker4", "worker5")
	r.wantCordons()
	r.wantWaitingTaints()
}

func TestANodeThatGoesBeforeItsDrainIsLeftOut(t *testing.T) {
	r := newRoll(t, "pre-drain", "worker1").begin()
	r.deleteNode("worker1")
	r.goOn().exits(5).says("worker1: its Node has been deleted").neverSays("Failed")
	r.wantReboots("worker2", "worker3")
	if !slices.Contains(r.story(sandbox.EventLog), "worker1 cleanup") {
		t.Error("worker1 was not cleaned up")
	}
}

func TestANodeThatGoesAfterItsChangeHasBegunStopsTheRun(t *testing.T) {
	for hook, reboots := range map[string][]string{"pre-reboot": nil, "post-reboot": {"worker1"}} {
		t.Run(hook, func(t *testing.T) {
			r := newRoll(t, hook, "worker1").begin()
			r.deleteNode("worker1")
			r.goOn().exits(1).says("its Node has been deleted; if that was meant, a resume goes on without it")
			r.wantReboots(reboots...)
			r.orchd(5, "resume").says("worker1: its Node has been deleted").neverSays("Failed")
			r.wantReboots(append(reboots, "worker2", "worker3")...)
			r.wantCordons()
		})
	}
}

func TestNodesThatGoBetweenAKillAndTheResumeAreLeftOut(t *testing.T) {
	r := newRoll(t, "pre-reboot", "worker2", size(1, 4)).begin()
	r.run.kill()
	for _, name := range []string{"worker1", "worker2", "worker3"} { // finished, in flight and waiting
		r.deleteNode(name)
		r.mustInject("never-returns=" + name)
		r.onHost(name, "reboot")
	}
	r.orchd(5, "resume").says("with 2 hosts left out", "worker2: its Node has been deleted", "worker3: its Node has been deleted")
	r.orchd(0, "resume").says("nothing to resume")
	r.wantReboots("worker1", "worker1", "worker2", "worker3", "worker4")
	r.wantCordons()
}

func TestAFinishedNodeMayGoAndANewOneIsNamed(t *testing.T) {
	r := newRoll(t, "pre-reboot", "worker2").begin()
	r.register("worker9", "worker3")
	r.deleteNode("worker1")
	r.goOn().exits(0).says("Nodes that joined after it began; a new run does: worker9")
	r.wantReboots("worker1", "worker2", "worker3")
	r.wantCordons()
}

func TestCordonsThatComeAndGoOnOtherNodesAreTheOperators(t *testing.T) {
	r := newRoll(t, "pre-reboot", "worker2", size(1, 5), upToDate("cp1", "worker5"))
	const cordon = `{"spec":{"unschedulable":true}}`
	r.editNode("worker4", cordon)
	r.begin()
	r.editNode("worker1", cordon)
	r.editNode("worker3", cordon)
	r.uncordonByHand("worker4")
	r.goOn().exits(0).says("the operator's cordon stays")
	r.wantReboots("worker1", "worker2", "worker3", "worker4")
	r.wantCordons("worker1", "worker3")
}

func TestAnUncordonBeforeTheRebootStopsTheRun(t *testing.T) {
	r := newRoll(t, "pre-reboot", "worker1").begin()
	r.uncordonByHand("worker1")
	r.goOn().exits(1).says("a resume cordons and drains it again").neverSays("undrained: true")
	r.wantReboots()
	r.orchd(0, "resume")
	r.wantReboots("worker1", "worker2", "worker3")
	r.wantCordons()
}

func TestAnUncordonBeforeARestartOfTheRuntimeStopsTheRun(t *testing.T) {
	r := newRoll(t, "pre-reboot", "worker1")
	file := r.write("restart.yaml", "extends: roll\nblocks: {change: [{cmd.run: '"+gate+"'}, {service.restarted: containerd}]}")
	r.run = r.start("run", file, "--limit", "worker1")
	r.awaitEvent(sandbox.EventLog, "worker1 begin")
	r.uncordonByHand("worker1")
	r.goOn().exits(1).says("somebody has uncordoned worker1")
	r.orchd(0, "resume")
	if story := r.story(sandbox.EventCordon); len(story) != 2 {
		t.Errorf("got %q", story)
	}
	r.wantCordons()
}

func TestAnUncordonAfterTheRebootDoesNoHarm(t *testing.T) {
	r := newRoll(t, "post-reboot", "worker1").begin()
	r.uncordonByHand("worker1")
	r.goOn().exits(0)
	r.wantReboots("worker1", "worker2", "worker3")
	if node := r.Report().Kubernetes.Nodes["worker1"]; node.Annotations["orchd.io/hold"]+node.Labels[corev1.LabelNodeExcludeBalancers] != "" {
		t.Errorf("worker1 was not put back: %+v", node)
	}
}

func TestAWaitingNodeThatIsNotReadyGoesLast(t *testing.T) {
	r := newRoll(t, "pre-reboot", "worker1").begin()
	r.setReady("worker2", corev1.ConditionFalse)
	r.goOn().await("worker2 must wait: its Node is no longer Ready")
	r.wantReboots("worker1", "worker3")
	r.setReady("worker2", corev1.ConditionTrue)
	r.run.exits(0)
	r.wantReboots("worker1", "worker2", "worker3")
}

func TestMoreNodesDownThanMaxDownStopTheRun(t *testing.T) {
	r := newRoll(t, "pre-reboot", "worker1", size(1, 4)).begin("blocked_timeout=1ms")
	r.setReady("worker2", corev1.ConditionUnknown)
	r.setReady("worker3", corev1.ConditionUnknown)
	r.goOn().exits(1).says("more Nodes are down than the 1 that max_down allows: worker2, worker3")
	r.wantReboots("worker1")
	r.setReady("worker3", corev1.ConditionTrue)
	r.orchd(5, "resume").says("worker2: its Node is no longer Ready")
	r.wantReboots("worker1", "worker3", "worker4")
	r.wantCordons()
}

func TestAFinishedNodeOrAControlPlaneThatGoesDownStopsTheRun(t *testing.T) {
	r := newRoll(t, "pre-reboot", "worker2").begin("blocked_timeout=1ms")
	r.setReady("worker1", corev1.ConditionFalse)
	r.goOn().exits(1).says("worker1 is no longer Ready since this run changed it")
	r.setReady("cp1", corev1.ConditionFalse)
	r.orchd(1, "resume").says("cp1 is no longer Ready, and the cluster cannot do without it")
	r.wantReboots("worker1", "worker2")
	r.setReady("cp1", corev1.ConditionTrue)
	r.orchd(5, "run", "update").says("worker1: its Node is not Ready")
	r.wantReboots("worker1", "worker2", "worker3")
}

func TestAHostThatFallsSilentWhileItWaitsIsNotDrained(t *testing.T) {
	r := newRoll(t, "pre-reboot", "worker1").begin()
	r.mustInject("down=worker2")
	r.setReady("worker2", corev1.ConditionTrue) // as it says for a while
	r.goOn().exits(1).says("worker2 no longer answers, and was not cordoned")
	r.setReady("worker2", corev1.ConditionUnknown)
	r.orchd(5, "run", "update")
	r.wantReboots("worker1", "worker3")
	if slices.Contains(r.story(sandbox.EventCordon), "worker2 cordon") {
		t.Error("worker2 was cordoned")
	}
}

func TestAControlPlaneThatJoinsDuringTheRollIsNoObstacle(t *testing.T) {
	r := newRoll(t, "pre-drain", "cp1", size(3, 1), withSpares(1), upToDate("cp2", "cp3", "worker1")).begin("probe_pod=false")
	const token = "abcdef.0123456789abcdef"
	r.onHost("cp2", "echo "+token+" >/tmp/token && kubeadm token create --config /tmp/token")
	r.onHost("spare1", "mkdir -p /etc/kubernetes/pki && touch /etc/kubernetes/pki/ca.key && "+
		"echo '{discovery: {bootstrapToken: {token: "+token+"}}, controlPlane: {}}' >/tmp/join && kubeadm join --config /tmp/join")
	r.goOn().exits(0).says("a new run does: spare1")
	r.wantReboots("cp1")
}

func TestBudgetsAndWorkloadsMayComeAndGo(t *testing.T) {
	r := newRoll(t, "pre-reboot", "worker1").begin()
	ctx, apps := t.Context(), r.api.AppsV1()
	deployments, err := apps.Deployments("").List(ctx, metav1.ListOptions{})
	r.must(err)
	daemons, err := apps.DaemonSets("").List(ctx, metav1.ListOptions{})
	r.must(err)
	for _, deployment := range deployments.Items {
		r.must(apps.Deployments(deployment.Namespace).Delete(ctx, deployment.Name, metav1.DeleteOptions{}))
	}
	for _, set := range daemons.Items {
		r.must(apps.DaemonSets(set.Namespace).Delete(ctx, set.Name, metav1.DeleteOptions{}))
	}
	r.mustInject("stuck-budget=worker2")
	r.goOn().await("worker2 must wait: budget")
	noBudgets(r.admin)
	r.run.exits(0)
	r.wantReboots("worker1", "worker2", "worker3")
}

func TestNoNodeStartsWhileKuredRebootsOne(t *testing.T) {
	r := newRoll(t, "pre-reboot", "worker1", size(1, 2))
	daemons := r.api.AppsV1().DaemonSets("kube-system")
	kured, err := daemons.Create(t.Context(), &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: "kured", Annotations: map[string]string{"weave.works/kured-node-lock": `{"nodeID":"worker2","TTL":0}`}},
	}, metav1.CreateOptions{})
	r.must(err)
	lock := func(value string) {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"weave.works/kured-node-lock":%s}}}`, value)
		_, err := daemons.Patch(t.Context(), kured.Name, "application/merge-patch+json", patch, metav1.PatchOptions{})
		r.must(err)
	}
	r.orchd(3, "run", "update", "blocked_timeout=1ms").says("kured holds its lock to reboot worker2", "annotate daemonset kured weave.works/kured-node-lock-")
	lock(`"{\"maxOwners\":2,\"locks\":[{\"nodeID\":\"cp1\",\"created\":\"2020-01-01T00:00:00Z\",\"TTL\":1},{\"nodeID\":\"worker1\"}]}"`)
	r.run = r.start("run", "update").await("kured holds its lock to reboot worker1")
	r.wantUntouched()
	lock(`"{\"nodeID\":\"manual\"}"`)
	r.goOn().exits(0)
	r.wantReboots("worker1", "worker2")
}
