package forecast

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func labelled(key, value string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Labels[key] = value }
}

func annotated(key, value string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { metav1.SetMetaDataAnnotation(&p.ObjectMeta, key, value) }
}

func job(p *corev1.Pod) { p.OwnerReferences[0].Kind = "Job" }

var unsafeToEvict = annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")

func TestOperatorsBudgetsAreNoBlockers(t *testing.T) {
	const elastic = "elasticsearch.k8s.elastic.co/cluster-name"
	search := func(nodes, limit, name string) func(*fixture) {
		return func(f *fixture) {
			f.app("es", nodes, labelled(elastic, "logs"))
			f.budget("es", limit, named(name), func(b *policyv1.PodDisruptionBudget) {
				b.Spec.Selector.MatchLabels = map[string]string{elastic: "logs"}
			})
		}
	}
	searchByRole := func(f *fixture) {
		f.app("es", "a1 a2 b1", labelled(elastic, "logs"))
		f.budget("es", "max 0", named("logs-es-default-data"), func(b *policyv1.PodDisruptionBudget) {
			b.Spec.Selector = &metav1.LabelSelector{
				MatchExpressions: []metav1.LabelSelectorRequirement{{Key: elastic, Operator: metav1.LabelSelectorOpIn, Values: []string{"logs"}}},
			}
		})
	}
	one := func(budget string, label func(*corev1.Pod)) func(*fixture) {
		return func(f *fixture) { f.app("x", "a1", label); f.budget("x", "min 1", named(budget)) }
	}
	monitors := func(f *fixture) { f.app("mon", "a1 a2 b1"); f.budget("mon", "max 0", named("rook-ceph-mon-pdb")) }
	zalando, kubevirt := one("postgres-db-pdb", labelled("spilo-role", "master")), one("kubevirt-disruption-budget-x", labelled("kubevirt.io", "virt-launcher"))
	examineAll(t, map[string]scenario{
		"Rook's monitors":       {monitors, "", "until a monitor has failed over"},
		"ECK, yellow":           {search("a1 a2 b1", "min 3", "logs-es-default"), "", "until Elasticsearch is green"},
		"ECK, by role":          {searchByRole, "", "until Elasticsearch is green"},
		"ECK, green":            {search("a1 a2 b1", "min 2", "logs-es-default"), "", ""},
		"ECK, alone":            {search("a1", "min 1", "logs-es-default"), "never", ""},
		"a user's budget":       {search("a1 a2 b1", "min 3", "mine"), "never", ""},
		"Zalando":               {zalando, "", "node_readiness_label"},
		"Zalando, upgrading":    {one("postgres-db-critical-op-pdb", labelled("spilo-role", "master")), "", "bootstrap or an upgrade|single replica"},
		"KubeVirt":              {kubevirt, "", "can migrate"},
		"a user's on a machine": {one("mine", labelled("kubevirt.io", "virt-launcher")), "never", ""},
	})
	for _, c := range []struct {
		plant       func(*fixture)
		start, wait string
	}{{zalando, "a1", ""}, {kubevirt, "a1", ""}, {monitors, "", "failed over"}, {search("a1 a2", "min 2", "logs-es-default"), "", "green"}} {
		f := newFixture("a1 a2 b1")
		c.plant(f)
		f.wantChoice(t, f.chooser(false), "a1", "", c.start, c.wait)
	}
}

func TestLonghornNodesGoOneAtATime(t *testing.T) {
	f := newFixture("a1 a2 a3 plain")
	f.app("im", "a1 a2 a3", labelled("longhorn.io/component", "instance-manager"))
	f.budget("im", "max 0")
	ch := f.chooser(false)
	f.wantChoice(t, ch, "a1 a2 plain", "", "a1 plain", "one at a time, and a1 is in flight")

	f.Pods.Remove(f.pods["im"][0])
	f.wantChoice(t, ch, "a2", "a1", "", "a1 is in flight")

	ch.Rebuilding = "volume v is degraded"
	f.wantChoice(t, ch, "a2 plain", "", "plain", "degraded")
	if rounds := f.chooser(false).Rounds(f.Cluster, []string{"a1", "a2", "a3"}, 3, 0); len(rounds) != 3 {
		t.Errorf("the rounds are %v", rounds)
	}
}

func TestAJobThatIsNotSafeToEvictIsWaitedFor(t *testing.T) {
	plant := func(changes ...func(*corev1.Pod)) func(*fixture) {
		return func(f *fixture) { f.app("x", "a1 a1", changes...) }
	}
	once := func(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyNever }
	examineAll(t, map[string]scenario{
		"a Job":        {plant(job, unsafeToEvict, emptyDir), "", "x-1 on a1 is annotated as not safe to evict, and has yet to finish"},
		"a runner":     {plant(bare, once, annotated("karpenter.sh/do-not-disrupt", "true")), "", "has yet to finish"},
		"overruled":    {plant(job, unsafeToEvict, annotated(EvictableAnnotation, "true")), "", ""},
		"a plain Job":  {plant(job), "", ""},
		"a Deployment": {plant(unsafeToEvict), "", "no end to wait for"},
	})
	f := newFixture("a1 a2")
	plant(job, unsafeToEvict)(f)
	f.wantChoice(t, f.chooser(false), "a1 a2", "", "a2", "has yet to finish")
}

func TestTopologySpread(t *testing.T) {
	type constraint = corev1.TopologySpreadConstraint
	plant := func(nodes string, change func(*constraint)) func(*fixture) {
		return func(f *fixture) {
			c := constraint{
				MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule,
				LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}},
			}
			change(&c)
			f.app("web", nodes, func(p *corev1.Pod) { p.Spec.TopologySpreadConstraints = []constraint{c} })
			f.budget("web", "max 1")
		}
	}
	plain := func(*constraint) {}
	examineAll(t, map[string]scenario{
		"the zone's only Node":       {plant("a1 a2 b1 b1", plain), "topology spread constraints rule out the other Nodes, and budget default/web would then stall", ""},
		"one pod there":              {plant("a1 b1", plain), "", "web-1 on b1 will be Pending"},
		"only the last is stranded":  {plant("a1 b1 b1", plain), "", "web-2 on b1 will be Pending"},
		"a wider skew":               {plant("a1 a2 b1 b1", func(c *constraint) { c.MaxSkew = 4 }), "", ""},
		"only a wish":                {plant("a1 a2 b1 b1", func(c *constraint) { c.WhenUnsatisfiable = corev1.ScheduleAnyway }), "", ""},
		"a cordoned Node is omitted": {plant("a1 a2 b1 b1", func(c *constraint) { c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor) }), "", ""},
		"no selector":                {plant("a1 a2 b1 b1", func(c *constraint) { c.LabelSelector = nil }), "", ""},
	})
}

func TestAnExhaustedBudgetNamesItsPendingPod(t *testing.T) {
	f := newFixture("a1 a2")
	f.app("web", "a1 a2")
	f.app("web", "a2", func(p *corev1.Pod) {
		p.Spec.NodeName, p.Status.Phase = "", corev1.PodPending
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "0/2 nodes fit. preemption: no"}}
	})
	f.budget("web", "max 1", exhausted)
	f.wantChoice(t, f.chooser(false), "a1", "", "", "while pod default/web-2 is Pending (0/2 nodes fit)")
}

func TestSparesLoseNothingByMoving(t *testing.T) {
	f := newFixture("a1 a2 b1")
	f.app("single", "a2")
	f.app("outside", "b1")
	f.app("web", "a2 b1")
	f.app("pinned", "a2 a2", pinned)
	f.app("scratch", "a2 a2", emptyDir)
	f.app("db", "a2 a2", f.volume(corev1.LabelTopologyZone))
	f.app("batch", "a2 a2", job)
	f.app("precious", "a2 a2", unsafeToEvict)
	f.app("kept", "a2 a2")
	f.budget("kept", "max 0")
	delete(f.drains, "b1")
	from := []string{"a2", "b1"}
	if got := f.Spares("a1", from, f.drains); !slices.Equal(got, []Spare{{"default", "web-0", "web-hash"}, {"default", "single-0", "single-hash"}}) {
		t.Errorf("got %q", got)
	}
	f.node("a1", reserved)
	if got := f.Spares("a1", from, f.drains); got != nil {
		t.Errorf("for a tainted Node: got %q", got)
	}
}
