package kubesim

import (
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func (c *Cluster) evict(r *request, pod *corev1.Pod) (runtime.Object, error) {
	eviction := &policyv1.Eviction{}
	if err := decode(r.body, eviction); err != nil {
		return nil, err
	}
	if eviction.Name != pod.Name {
		return nil, apierrors.NewBadRequest("name in URL does not match name in Eviction object")
	}
	opts := valueOr(eviction.DeleteOptions, metav1.DeleteOptions{})
	// As in a real server, the budget has its say before the preconditions do.
	if err := c.disruptionAllowed(pod); err != nil {
		c.record.noteRefusal(pod.Spec.NodeName)
		return nil, err
	}
	if err := c.pods.requireFor(pod, &opts); err != nil {
		return nil, err
	}
	if !r.dryRun() && len(opts.DryRun) == 0 {
		if !terminating(pod) {
			c.record.noteEviction(pod.Spec.NodeName)
		}
		c.terminate(pod, opts.GracePeriodSeconds)
	}
	return success(), nil
}

func (c *Cluster) disruptionAllowed(pod *corev1.Pod) error {
	if finished(pod) || terminating(pod) || pod.Status.Phase == corev1.PodPending {
		return nil
	}
	budgets := c.budgetsOf(pod)
	if len(budgets) == 0 {
		return nil
	}
	if len(budgets) > 1 {
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Status:  metav1.StatusFailure,
			Code:    http.StatusInternalServerError,
			Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
		}}
	}
	budget := budgets[0]
	if budget.Status.DisruptionsAllowed > 0 || !ready(pod) && letsUnhealthyGo(budget) {
		return nil
	}
	refusal := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{
		Type: policyv1.DisruptionBudgetCause,
		Message: fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently",
			budget.Name, budget.Status.DesiredHealthy, budget.Status.CurrentHealthy),
	}}
	return refusal
}

func letsUnhealthyGo(budget *policyv1.PodDisruptionBudget) bool {
	if valueOr(budget.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget) == policyv1.AlwaysAllow {
		return true
	}
	return budget.Status.DesiredHealthy > 0 && budget.Status.CurrentHealthy >= budget.Status.DesiredHealthy
}
