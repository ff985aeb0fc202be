package forecast

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type scenario struct {
	// plant furnishes a cluster of a1, a2 and b1, all of which are to be drained.
	plant              func(f *fixture)
	blockers, warnings string
}

func examineAll(t *testing.T, scenarios map[string]scenario) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			f := newFixture("a1 a2 b1")
			s.plant(f)
			found := f.Examine(f.drains)
			wantSentences(t, "blockers", found.Blockers, s.blockers)
			wantSentences(t, "warnings", found.Warnings, s.warnings)
			if (len(found.Blocked) == 0) != (s.blockers == "") {
				t.Errorf("blocked: %v", found.Blocked)
			}
		})
	}
}

func TestBudgets(t *testing.T) {
	type pdb = policyv1.PodDisruptionBudget
	web := func(limit string, changes ...func(*pdb)) func(*fixture) {
		return func(f *fixture) { f.app("web", "a1 a2 b1"); f.budget("web", limit, changes...) }
	}
	underNever := func(change func(*corev1.Pod), changes ...func(*pdb)) func(*fixture) {
		return func(f *fixture) { f.app("web", "a1 a2", change); f.budget("web", "max 0", changes...) }
	}
	examineAll(t, map[string]scenario{
		"room": {web("min 2"), "", ""},
		"maxUnavailable 0": {web("max 0"), "each of the pods default/web-0 on a1, default/web-1 on a2 and default/web-2 on b1 " +
			"can never be evicted: budget default/web allows no disruption, since its maxUnavailable is 0; raise", ""},
		"maxUnavailable 0%": {web("max 0%"), "maxUnavailable is 0%", ""},
		"maxUnavailable 1%": {web("max 1%"), "", ""},
		"all must stay":     {web("min 3"), "minAvailable is 3, of 3", ""},
		"more than all":     {web("min 5"), "minAvailable is 5, of 3", ""},
		"rounded up to all": {web("min 70%"), "minAvailable is 70%", ""},
		"no limit":          {web("max 0", func(b *pdb) { b.Spec.MaxUnavailable = nil }), "neither", ""},
		"exhausted":         {web("min 2", exhausted), "", "allows 0 disruptions now"},
		"just edited":       {web("min 2", func(b *pdb) { b.Generation = 2 }), "", "may have to wait"},
		"no selector":       {web("max 0", func(b *pdb) { b.Spec.Selector = nil }), "", ""},
		"empty selector":    {web("max 0", func(b *pdb) { b.Spec.Selector = &metav1.LabelSelector{} }), "never", ""},
		"other namespace":   {web("max 0", func(b *pdb) { b.Namespace = "other" }), "", ""},
		"yields":            {web("max 0", func(b *pdb) { b.Annotations = map[string]string{yieldsAnnotation: "true"} }), "", ""},
		"cannot be computed": {web("max 1", exhausted, func(b *pdb) {
			b.Status.Conditions = []metav1.Condition{{Type: policyv1.DisruptionAllowedCondition, Reason: policyv1.SyncFailedReason}}
		}), "cannot evaluate", ""},
		"two budgets": {func(f *fixture) { web("min 1")(f); f.budget("web", "min 1", named("all")) }, "default/all and default/web overlap", ""},
		"uncountable": {func(f *fixture) {
			f.app("web", "a1", bare)
			f.drains["a1"] = Drain{Consent: Consent{Unmanaged: true}}
			f.budget("web", "max 1", exhausted, func(b *pdb) { b.Status.ExpectedPods = 0 })
		}, "cannot count", ""},
		"Rook recovers": {web("max 0", named("rook-ceph-osd-zone-a")), "", "until Ceph has recovered"},
		"Rook changes over": {func(f *fixture) {
			web("max 1", named(rookBudget))(f)
			f.budget("web", "max 0", named("rook-ceph-osd-zone-a"))
		}, "", "Rook"},
		"Rook at rest": {func(f *fixture) { f.app("osd", "a1 a1 a2 a2", pinned); f.budget("osd", "max 1", named(rookBudget)) },
			"", "will be Pending"},
		"CloudNativePG alone": {func(f *fixture) { f.app("pg", "a1", ofPostgres); f.budget("pg", "min 1", named("pg-primary")) },
			"add a replica", ""},
		"Longhorn":         {underNever(func(p *corev1.Pod) { p.Labels["longhorn.io/component"] = "instance-manager" }), "", "last healthy replica"},
		"CloudNativePG":    {underNever(ofPostgres, named("pg-primary")), "", ""},
		"pending":          {underNever(func(p *corev1.Pod) { p.Status.Phase = corev1.PodPending }), "", ""},
		"finished":         {underNever(func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed }), "", ""},
		"terminating":      {underNever(func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Now()) }), "", ""},
		"DaemonSet":        {underNever(daemon), "", ""},
		"unready":          {underNever(unready), "never", ""},
		"unready, allowed": {underNever(unready, func(b *pdb) { b.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) }), "", ""},
		"not drained":      {func(f *fixture) { web("max 0")(f); clear(f.drains) }, "", ""},
	})
}

func TestLosses(t *testing.T) {
	examineAll(t, map[string]scenario{
		"each workload once": {func(f *fixture) { f.app("x", "a1", bare); f.app("y", "a1 a2", emptyDir); f.app("z", "b1 b1", emptyDir) },
			"x-0 on a1 has no controller|y-0 on a1 and default/y-1 on a2 would lose|delete_emptydir=true", ""},
		"annotated": {func(f *fixture) {
			f.app("x", "a1", bare, emptyDir, func(p *corev1.Pod) { p.Annotations = map[string]string{EvictableAnnotation: "true"} })
		}, "", ""},
	})
}

func TestPodsWithNowhereToGo(t *testing.T) {
	twice := func(changes ...func(*corev1.Pod)) func(*fixture) {
		return func(f *fixture) { f.app("db", "a1 a1", changes...); f.budget("db", "max 1") }
	}
	fill := func(f *fixture, changes ...func(*corev1.Pod)) {
		f.app("ballast", "a2 b1", append(changes, cpus("3500m"))...)
		delete(f.drains, "a2")
		delete(f.drains, "b1")
	}
	reserve := func(f *fixture) { f.node("a2", reserved); f.node("b1", reserved) }
	examineAll(t, map[string]scenario{
		"can move":      {twice(), "", ""},
		"node selector": {twice(pinned), "node selector and affinity, and budget default/db would then stall", ""},
		"one to a Node": {func(f *fixture) { f.app("db", "a1 a2 b1", pinned); f.budget("db", "max 1") }, "", "will be Pending"},
		"local volumes": {func(f *fixture) { twice(f.volume(corev1.LabelHostname))(f) }, "mount its volume", ""},
		"zonal volumes": {func(f *fixture) { f.app("db", "a1 b1", f.volume(corev1.LabelTopologyZone)) }, "", "pod default/db-1 on b1 will be Pending"},
		"one stuck holds up the other": {func(f *fixture) { f.app("db", "a1", pinned); f.app("db", "a1"); f.budget("db", "max 1") },
			"pod default/db-0 on a1 would have nowhere", ""},
		"taints":     {func(f *fixture) { reserve(f); twice()(f) }, "does not tolerate", ""},
		"tolerated":  {func(f *fixture) { reserve(f); twice(tolerating("reserved"))(f) }, "", ""},
		"comes back": {twice(pinned, tolerating("")), "", ""},
		"soft taints": {func(f *fixture) {
			f.node("b1", cordoned)
			f.node("a2", func(n *corev1.Node) {
				n.Spec.Taints = []corev1.Taint{{Key: "k", Effect: corev1.TaintEffectPreferNoSchedule}}
			})
			twice()(f)
		}, "", ""},
		"no room":       {func(f *fixture) { fill(f); twice(cpus("1"))(f) }, "room for its requests", ""},
		"room for some": {func(f *fixture) { fill(f); f.app("web", "a1 a1 a1", cpus("500m")) }, "", "pod default/web-2 on a1 will be Pending"},
		"preempts": {func(f *fixture) {
			fill(f, func(p *corev1.Pod) { p.Spec.Priority = new(int32(-1)) })
			twice(cpus("1"))(f)
		}, "", ""},
		"no GPU": {func(f *fixture) {
			twice(cpus("1"), func(p *corev1.Pod) {
				r := p.Spec.Containers[0].Resources.Requests
				r["x.io/gpu"] = r[corev1.ResourceCPU]
			})(f)
		}, "room for its requests", ""},
		"all cordoned": {func(f *fixture) { f.node("a2", cordoned); f.node("b1", cordoned); twice()(f) }, "no other Node is Ready", ""},
		"an unfinished Node comes back": {func(f *fixture) {
			f.node("a2", cordoned)
			f.node("b1", cordoned)
			f.drains["a2"] = Drain{Unfinished: true}
			twice()(f)
		}, "", ""},
		"a replacement joins": {func(f *fixture) { reserve(f); twice()(f); f.drains["a1"] = Drain{Replaced: true} }, "", ""},
		"the operator's cordon keeps it away": {func(f *fixture) { f.node("a1", cordoned); f.app("db", "a1 a2", pinned); f.budget("db", "max 1") },
			"db-0 on a1 would have nowhere", "db-1 on a2 will be Pending"},
		"apart, with a Node to spare": {func(f *fixture) { f.app("db", "a1 a2", apart(corev1.LabelHostname)) }, "", ""},
		"apart, on every Node":        {func(f *fixture) { f.app("db", "a1 a2 b1", apart(corev1.LabelHostname)) }, "", "anti-affinity"},
		"apart by zone":               {func(f *fixture) { f.app("db", "a1 b1", apart(corev1.LabelTopologyZone)) }, "", "pod default/db-1 on b1 will be"},
		"host ports": {func(f *fixture) {
			f.app("ingress", "a1 a2 b1", func(p *corev1.Pod) { p.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}} })
		}, "", "host ports"},
		"follows a pod that moves": {func(f *fixture) {
			f.app("web", "a1 a1")
			f.app("cache", "a1 a1", func(p *corev1.Pod) {
				p.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms("web", corev1.LabelHostname)}}
			})
		}, "", ""},
	})
}

func TestSingleReplicas(t *testing.T) {
	meta := metav1.ObjectMeta{Namespace: "default", Name: "solo"}
	surging := func(limit string, then func(*fixture)) func(*fixture) {
		return func(f *fixture) {
			f.app("solo", "a1")
			f.budget("solo", limit)
			f.drains["a1"] = Drain{Surge: true}
			f.Deployments.Put(&appsv1.Deployment{ObjectMeta: meta})
			then(f)
		}
	}
	nothing := func(*fixture) {}
	examineAll(t, map[string]scenario{
		"gap":           {func(f *fixture) { f.app("solo", "a1") }, "", "will have a gap"},
		"without surge": {surging("min 1", func(f *fixture) { f.drains["a1"] = Drain{} }), "or pass surge=true", ""},
		"surge":         {surging("min 1", nothing), "", "scaled to two"},
		"half":          {surging("min 50%", nothing), "", "scaled to two"},
		"all of two":    {surging("min 100%", nothing), "minAvailable is 100%", ""},
		"autoscaled": {surging("min 1", func(f *fixture) {
			target := autoscalingv2.CrossVersionObjectReference{Kind: "Deployment", Name: "solo"}
			f.Deployments.PutAutoscaler(&autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: meta, Spec: autoscalingv2.HorizontalPodAutoscalerSpec{ScaleTargetRef: target}})
		}), "surge cannot help: autoscaler solo", ""},
		"Recreate": {surging("min 1", func(f *fixture) {
			f.Deployments.Put(&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Strategy: appsv1.DeploymentStrategy{Type: "Recreate"}}})
		}), "Recreate", ""},
		"no hint where it cannot help": {surging("min 1", func(f *fixture) {
			f.drains["a1"] = Drain{}
			f.Deployments.Put(&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Strategy: appsv1.DeploymentStrategy{Type: "Recreate"}}})
		}), "surge cannot help: its Deployment's strategy", ""},
		"a volume for one Node": {surging("min 1", func(f *fixture) { clear(f.pods); f.app("solo", "a1", f.volume(corev1.LabelTopologyZone)) }), "only one Node", ""},
		"tolerates the cordon":  {surging("min 1", func(f *fixture) { clear(f.pods); f.app("solo", "a1", tolerating("")) }), "tolerates the cordon", ""},
		"nowhere for a second":  {surging("min 1", func(f *fixture) { clear(f.pods); f.app("solo", "a1", pinned) }), "surge cannot help: no other", ""},
	})
}

func TestATypicalClusterNeedsOneParameter(t *testing.T) {
	f := newFixture("a1 a2 b1 cp")
	f.node("cp", reserved)
	f.app("apiserver", "cp", bare, func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "x"} })
	f.app("cni", "a1 a2 b1 cp", daemon, emptyDir, pinned)
	f.app("coredns", "cp cp", tolerating("reserved"), cpus("100m"))
	f.app("metrics-server", "a1", emptyDir)
	f.app("ingress", "a1 a2", apart(corev1.LabelHostname))
	f.app("postgres", "a1 a2 b1", f.volume(corev1.LabelHostname), cpus("1"))
	f.app("backup", "b1", emptyDir, bare, func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded })
	f.budget("coredns", "max 1")
	f.budget("ingress", "min 1")
	f.budget("postgres", "max 1")
	wantSentences(t, "blockers", f.Examine(f.drains).Blockers, "metrics-server-0 on a1 would lose")

	for node := range f.drains {
		f.drains[node] = Drain{Consent: Consent{EmptyDir: true}}
	}
	found := f.Examine(f.drains)
	wantSentences(t, "blockers", found.Blockers, "")
	wantSentences(t, "warnings", found.Warnings, "metrics-server-0 on a1 is a single replica|postgres-2 on b1 will be Pending")
}
