package verdict

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
)

// lookAtWebhooks finds those whose Service leads nowhere. One with a URL is not judged.
func (q *inquiry) lookAtWebhooks(ctx context.Context, api kubernetes.Interface) {
	validating, errV := api.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	mutating, errM := api.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err := errors.Join(errV, errM); err != nil {
		q.unchecked(Services, "", "the admission webhooks", err)
		return
	}
	look := func(kind, owner, name string, service *admissionv1.ServiceReference, policy *admissionv1.FailurePolicyType) {
		if service == nil {
			return
		}
		if up, err := isServed(ctx, api, service.Namespace, service.Name); err != nil {
			q.unchecked(Services, "", "the admission webhooks", err)
		} else if !up {
			q.add(finding{
				Services, ptr.Deref(policy, admissionv1.Fail) == admissionv1.Fail,
				fmt.Sprintf("the admission webhook %s is down: its Service %s/%s has no ready endpoint", name, service.Namespace, service.Name),
				fmt.Sprintf("bring it back, or `kubectl delete %swebhookconfiguration %s`", kind, owner),
			}, "")
		}
	}
	for _, configuration := range validating.Items {
		for _, hook := range configuration.Webhooks {
			look("validating", configuration.Name, hook.Name, hook.ClientConfig.Service, hook.FailurePolicy)
		}
	}
	for _, configuration := range mutating.Items {
		for _, hook := range configuration.Webhooks {
			look("mutating", configuration.Name, hook.Name, hook.ClientConfig.Service, hook.FailurePolicy)
		}
	}
}

func isServed(ctx context.Context, api kubernetes.Interface, namespace, name string) (bool, error) {
	list, err := api.DiscoveryV1().EndpointSlices(namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + name})
	if err != nil {
		return false, err
	}
	for _, slice := range list.Items {
		if slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) }) {
			return true, nil
		}
	}
	service, err := api.CoreV1().Services(namespace).Get(ctx, name, metav1.GetOptions{})
	return err == nil && service.Spec.Type == corev1.ServiceTypeExternalName, nil
}

// lookAtAggregatedAPIs only warns: one that is down holds up the deletion of namespaces and many clients, but no upgrade.
func (q *inquiry) lookAtAggregatedAPIs(ctx context.Context, api kubernetes.Interface) {
	var list struct {
		Items []struct {
			Metadata struct{ Name string }
			Status   struct{ Conditions []metav1.Condition }
		}
	}
	if err := getJSON(ctx, api.Discovery().RESTClient().Get().AbsPath("/apis/apiregistration.k8s.io/v1/apiservices"), "application/json", &list); err != nil {
		q.unchecked(Services, "", "the aggregated APIs", err)
	}
	for _, service := range list.Items {
		for _, condition := range service.Status.Conditions {
			if name := service.Metadata.Name; condition.Type == "Available" && condition.Status != metav1.ConditionTrue {
				q.warn(Services, "", fmt.Sprintf("the aggregated API %s is down: %s", name, condition.Message), "bring it back, or `kubectl delete apiservice "+name+"`")
			}
		}
	}
}

func getJSON[T any](ctx context.Context, request *rest.Request, accept string, into *T) error {
	body, err := request.SetHeader("Accept", accept).DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}
