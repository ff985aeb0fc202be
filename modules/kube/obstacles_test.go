package kube

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/modules/kube/kubetest"
)

func TestBudgetsAsObstacles(t *testing.T) {
	t.Parallel()
	type budgets = []policyv1.PodDisruptionBudget
	never := kubetest.Budget("web", "", "0")
	roomy, lenient, broken, empty := kubetest.Budget("web", "1", ""), never, kubetest.Budget("web", "", "1"), never
	roomy.Status.DisruptionsAllowed = 1
	lenient.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	broken.Status.Conditions = []metav1.Condition{{Type: policyv1.DisruptionAllowedCondition, Reason: policyv1.SyncFailedReason}}
	empty.Spec.Selector = nil
	web := kubetest.Pod("web", "w1")
	pending := kubetest.Pod("web", "w1", func(p *corev1.Pod) { p.Status.Phase = corev1.PodPending })

	for name, test := range map[string]struct {
		pod              corev1.Pod
		budgets          budgets
		blocker, warning string
	}{
		"room":               {web, budgets{roomy}, "", ""},
		"maxUnavailable 0":   {web, budgets{never}, "pod default/web on w1 can never be evicted: budget default/web", ""},
		"maxUnavailable 0%":  {web, budgets{kubetest.Budget("web", "", "0%")}, "maxUnavailable is 0%", ""},
		"maxUnavailable 1%":  {web, budgets{kubetest.Budget("web", "", "1%")}, "", "allows 0 disruptions now"},
		"all must stay":      {web, budgets{kubetest.Budget("web", "3", "")}, "minAvailable is 3, of 3", ""},
		"rounded up to all":  {web, budgets{kubetest.Budget("web", "70%", "")}, "minAvailable is 70%", ""},
		"exhausted":          {web, budgets{kubetest.Budget("web", "2", "")}, "", "2 of 3 pods healthy"},
		"two budgets":        {web, budgets{roomy, kubetest.Budget("all", "1", "")}, "default/all and default/web overlap", ""},
		"cannot be computed": {web, budgets{broken}, "cannot evaluate", ""},
		"Rook":               {web, budgets{roomy, kubetest.Budget("rook-ceph-osd-host-w1", "", "0")}, "", "Rook"},
		"no selector":        {web, budgets{empty}, "", ""},
		"pending":            {pending, budgets{never}, "", ""},
		"unready, allowed":   {kubetest.Pod("web", "w1", kubetest.Unready), budgets{lenient}, "", ""},
		"another Node":       {kubetest.Pod("web", "w2", kubetest.Bare), budgets{never}, "", ""},
		"finished":           {kubetest.Pod("web", "w1", kubetest.Finished), budgets{never}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := kubetest.New(t)
			cluster.With(func(o *kubetest.Objects) { o.Pods, o.Budgets = []corev1.Pod{test.pod}, test.budgets })
			found, err := connect(t, cluster).Obstacles(t.Context(), map[string]Consent{"w1": {}})
			must(t, err)
			matches := func(got []string, want string) bool {
				return (len(got) == 0) == (want == "") && strings.Contains(strings.Join(got, "\n"), want)
			}
			if !matches(found.Blockers, test.blocker) || !matches(found.Warnings, test.warning) {
				t.Errorf("got %+v, want blocker %q and warning %q", found, test.blocker, test.warning)
			}
		})
	}
}
