package kubesim

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// A term is something that objects are indexed by.
type term string

const everything term = ""

func withName(name string) term         { return term("name:" + name) }
func inNamespace(namespace string) term { return term("namespace:" + namespace) }
func onNode(name string) term           { return term("node:" + name) }
func withLabel(name, value string) term { return term("label:" + name + "=" + value) }
func ownedBy(owner object) term         { return term("owner:" + owner.GetUID()) }

// selecting finds the budgets that may cover pods with the given term.
func selecting(pods term) term { return "selects:" + pods }

func termsOf(obj object) []term {
	if obj == nil {
		return nil
	}
	terms := []term{inNamespace(obj.GetNamespace())}
	for name, value := range obj.GetLabels() {
		terms = append(terms, withLabel(name, value))
	}
	for _, owner := range obj.GetOwnerReferences() {
		terms = append(terms, term("owner:"+owner.UID))
	}
	switch obj := obj.(type) {
	case *corev1.Pod:
		terms = append(terms, onNode(obj.Spec.NodeName))
	case *storagev1.VolumeAttachment:
		terms = append(terms, onNode(obj.Spec.NodeName))
	case *policyv1.PodDisruptionBudget:
		terms = append(terms, selecting(podTerm(obj)))
	}
	return terms
}

// A query is the selection of a list or a watch.
type query struct {
	namespace string
	labels    labels.Selector
	fields    fields.Selector
}

func parseQuery(t *table, namespace string, params url.Values) (query, error) {
	byLabel, err := labels.Parse(params.Get("labelSelector"))
	if err != nil {
		return query{}, apierrors.NewBadRequest(err.Error())
	}
	byField, err := fields.ParseSelector(params.Get("fieldSelector"))
	if err != nil {
		return query{}, apierrors.NewBadRequest(err.Error())
	}
	known := fieldsOf(t.blank())
	for _, wanted := range byField.Requirements() {
		if !known.Has(wanted.Field) {
			return query{}, apierrors.NewBadRequest(fmt.Sprintf("field label not supported: %s", wanted.Field))
		}
	}
	return query{namespace, byLabel, byField}, nil
}

func fieldsOf(obj object) fields.Set {
	set := fields.Set{"metadata.name": obj.GetName(), "metadata.namespace": obj.GetNamespace()}
	switch obj := obj.(type) {
	case *corev1.Pod:
		set["spec.nodeName"], set["status.phase"] = obj.Spec.NodeName, string(obj.Status.Phase)
	case *corev1.Node:
		set["spec.unschedulable"] = strconv.FormatBool(obj.Spec.Unschedulable)
	case *corev1.Secret:
		set["type"] = string(obj.Type)
	case *corev1.Event:
		set["involvedObject.kind"], set["involvedObject.name"] = obj.InvolvedObject.Kind, obj.InvolvedObject.Name
		set["reason"], set["type"] = obj.Reason, obj.Type
	}
	return set
}

func (q query) matches(obj object) bool {
	return obj != nil &&
		(q.namespace == "" || q.namespace == obj.GetNamespace()) &&
		q.labels.Matches(labels.Set(obj.GetLabels())) &&
		(q.fields.Empty() || q.fields.Matches(fieldsOf(obj)))
}

// narrowest returns the term with the fewest objects among those that every match has.
func (q query) narrowest(t *table) term {
	var terms []term
	if node, ok := q.fields.RequiresExactMatch("spec.nodeName"); ok {
		terms = append(terms, onNode(node))
	}
	requirements, _ := q.labels.Requirements()
	for _, r := range requirements {
		if value, ok := q.labels.RequiresExactMatch(r.Key()); ok {
			terms = append(terms, withLabel(r.Key(), value))
		}
	}
	if q.namespace != "" {
		terms = append(terms, inNamespace(q.namespace))
	}
	if len(terms) == 0 {
		return everything
	}
	return slices.MinFunc(terms, func(a, b term) int { return len(t.index[a]) - len(t.index[b]) })
}

// run returns the matching objects in order of their keys.
func (q query) run(t *table) []object {
	candidates := maps.Keys(t.objects)
	if name, ok := q.fields.RequiresExactMatch("metadata.name"); ok && t.namespaced == (q.namespace != "") {
		candidates = slices.Values([]key{{q.namespace, name}})
	} else if by := q.narrowest(t); by != everything {
		candidates = maps.Keys(t.index[by])
	}
	found := []object{}
	for k := range candidates {
		if obj := t.objects[k]; q.matches(obj) {
			found = append(found, obj)
		}
	}
	slices.SortFunc(found, func(a, b object) int { return keyOf(a).compare(keyOf(b)) })
	return found
}
