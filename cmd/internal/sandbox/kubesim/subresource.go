package kubesim

import (
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// viewOf returns an object as its subresource shows it.
func viewOf(obj object, subresource string) (object, error) {
	if subresource == "" || subresource == "status" && part(obj, "Status").IsValid() {
		return obj, nil
	}
	wanted, current := replicasOf(obj)
	if subresource != "scale" || wanted == nil {
		return nil, errNoSuchPath
	}
	return &autoscalingv1.Scale{
		TypeMeta: metav1.TypeMeta{APIVersion: "autoscaling/v1", Kind: "Scale"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID(), ResourceVersion: obj.GetResourceVersion(),
		},
		Spec:   autoscalingv1.ScaleSpec{Replicas: valueOr(*wanted, 1)},
		Status: autoscalingv1.ScaleStatus{Replicas: current},
	}, nil
}

// replicasOf returns the address of spec.replicas, or nil for a kind that does not scale.
func replicasOf(obj object) (wanted **int32, current int32) {
	switch obj := obj.(type) {
	case *appsv1.Deployment:
		return &obj.Spec.Replicas, obj.Status.Replicas
	case *appsv1.ReplicaSet:
		return &obj.Spec.Replicas, obj.Status.Replicas
	case *appsv1.StatefulSet:
		return &obj.Spec.Replicas, obj.Status.Replicas
	}
	return nil, 0
}

// merge returns stored with those parts of sent that the subresource may change.
func merge(stored, sent object, subresource string) object {
	next := stored.DeepCopyObject().(object)
	switch subresource {
	case "status":
		part(next, "Status").Set(part(sent, "Status"))
	case "scale":
		wanted, _ := replicasOf(next)
		*wanted = &sent.(*autoscalingv1.Scale).Spec.Replicas
	default:
		next = sent
		keepServerFields(next, stored)
	}
	if spec := part(next, "Spec"); spec.IsValid() && !equality.Semantic.DeepEqual(spec.Interface(), part(stored, "Spec").Interface()) {
		next.SetGeneration(stored.GetGeneration() + 1)
	}
	return next
}

func keepServerFields(next, stored object) {
	next.GetObjectKind().SetGroupVersionKind(stored.GetObjectKind().GroupVersionKind())
	next.SetNamespace(stored.GetNamespace())
	next.SetUID(stored.GetUID())
	next.SetResourceVersion(stored.GetResourceVersion())
	next.SetGeneration(stored.GetGeneration())
	next.SetCreationTimestamp(stored.GetCreationTimestamp())
	next.SetDeletionTimestamp(stored.GetDeletionTimestamp())
	if status := part(next, "Status"); status.IsValid() {
		status.Set(part(stored, "Status"))
	}
}

func part(obj object, name string) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName(name)
}
