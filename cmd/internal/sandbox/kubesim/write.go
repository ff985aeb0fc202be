package kubesim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strconv"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (c *Cluster) create(r *request) (runtime.Object, error) {
	obj := r.table.blank()
	if err := decode(r.body, obj); err != nil {
		return nil, err
	}
	obj.SetNamespace(r.key.namespace)
	if obj.GetName() == "" && obj.GetGenerateName() != "" {
		obj.SetName(c.generateName(obj.GetGenerateName()))
	}
	if err := r.table.validate(obj); err != nil {
		return nil, err
	}
	if r.table.objects[keyOf(obj)] != nil {
		return nil, apierrors.NewAlreadyExists(r.table.resource, obj.GetName())
	}
	if pod, ok := obj.(*corev1.Pod); ok {
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending}
	}
	if !r.dryRun() {
		r.table.put(obj)
	}
	return obj, nil
}

// generateName is unique as long as each name is stored before the next is made.
func (s *store) generateName(prefix string) string {
	return fmt.Sprintf("%s%05s", prefix, strconv.FormatUint(s.revision, 36))
}

func (t *table) validate(obj object) error {
	problems := validation.ValidateObjectMetaAccessor(obj, t.namespaced, validation.NameIsDNSSubdomain, field.NewPath("metadata"))
	if len(problems) > 0 {
		return apierrors.NewInvalid(t.kind.GroupKind(), obj.GetName(), problems)
	}
	return nil
}

// update serves both PUT and PATCH, of an object or of the view that a subresource has of it.
func update(r *request, stored, view object) (runtime.Object, error) {
	sent, err := proposal(r, view)
	if err != nil {
		return nil, err
	}
	if sent.GetName() != r.key.name {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the object is named %q, but the URL says %q", sent.GetName(), r.key.name))
	}
	if err := r.table.require(stored, sent.GetUID(), sent.GetResourceVersion()); err != nil {
		return nil, err
	}
	next := merge(stored, sent, r.subresource)
	if err := r.table.validate(next); err != nil {
		return nil, err
	}
	if !r.dryRun() && !equality.Semantic.DeepEqual(stored, next) {
		r.table.put(next)
	}
	return viewOf(next, r.subresource)
}

// proposal returns what the client wants current to become.
func proposal(r *request, current object) (object, error) {
	data := r.body
	if r.verb == "patch" {
		var err error
		if data, err = patch(r, current); err != nil {
			return nil, err
		}
	}
	sent := reflect.New(reflect.TypeOf(current).Elem()).Interface().(object)
	return sent, decode(data, sent)
}

func patch(r *request, current object) ([]byte, error) {
	data, err := json.Marshal(current)
	if err != nil {
		return nil, err
	}
	switch types.PatchType(r.contentType) {
	case types.MergePatchType:
		data, err = jsonpatch.MergePatch(data, r.body)
	case types.StrategicMergePatchType:
		data, err = strategicpatch.StrategicMergePatch(data, r.body, current)
	case types.JSONPatchType:
		var steps jsonpatch.Patch
		if steps, err = jsonpatch.DecodePatch(r.body); err != nil {
			break
		}
		if data, err = steps.Apply(data); err != nil {
			return nil, r.refusal(http.StatusUnprocessableEntity, err.Error())
		}
	default:
		return nil, r.refusal(http.StatusUnsupportedMediaType, "unsupported patch type "+r.contentType)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return data, nil
}

func (r *request) refusal(code int, message string) error {
	return apierrors.NewGenericServerResponse(code, r.verb, r.table.resource, r.key.name, message, 0, false)
}

// require checks a client's preconditions, of which the empty ones hold.
func (t *table) require(stored object, uid types.UID, resourceVersion string) error {
	switch {
	case uid != "" && uid != stored.GetUID():
		return apierrors.NewConflict(t.resource, stored.GetName(), fmt.Errorf("its UID is %s, not %s", stored.GetUID(), uid))
	case resourceVersion != "" && resourceVersion != stored.GetResourceVersion():
		return apierrors.NewConflict(t.resource, stored.GetName(), errors.New("the object has been modified"))
	}
	return nil
}

func (t *table) requireFor(stored object, opts *metav1.DeleteOptions) error {
	if opts.Preconditions == nil {
		return nil
	}
	return t.require(stored, valueOr(opts.Preconditions.UID, ""), valueOr(opts.Preconditions.ResourceVersion, ""))
}

func (c *Cluster) delete(r *request, stored object) (runtime.Object, error) {
	opts := &metav1.DeleteOptions{}
	if len(r.body) > 0 {
		if err := decode(r.body, opts); err != nil {
			return nil, err
		}
	}
	if err := r.table.requireFor(stored, opts); err != nil {
		return nil, err
	}
	if r.dryRun() || len(opts.DryRun) > 0 {
		return success(), nil
	}
	if pod, ok := stored.(*corev1.Pod); ok {
		c.terminate(pod, opts.GracePeriodSeconds)
	} else {
		r.table.remove(r.key)
		c.collectDependents(stored)
	}
	return success(), nil
}

func valueOr[T any](pointer *T, fallback T) T {
	if pointer == nil {
		return fallback
	}
	return *pointer
}
