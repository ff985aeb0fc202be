package kubesim

import (
	"net/http/httptest"
	"slices"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

func TestWritesConflictAsInARealServer(t *testing.T) {
	f := newFixture(t, options(2))
	leases, ctx := f.CoordinationV1().Leases("kube-system"), t.Context()
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "lock"}}
	first := must(leases.Create(ctx, lease, metav1.CreateOptions{}))
	_, err := leases.Create(ctx, lease, metav1.CreateOptions{})
	want(t, "second create", apierrors.ReasonForError(err), metav1.StatusReasonAlreadyExists)
	want(t, "version after an idle update", must(leases.Update(ctx, first, metav1.UpdateOptions{})).ResourceVersion, first.ResourceVersion)

	first.Spec.HolderIdentity = new("a")
	must(leases.Update(ctx, first, metav1.UpdateOptions{}))
	_, err = leases.Update(ctx, first, metav1.UpdateOptions{})
	want(t, "stale update", apierrors.ReasonForError(err), metav1.StatusReasonConflict)
	err = leases.Delete(ctx, "lock", *metav1.NewRVDeletionPrecondition(first.ResourceVersion))
	want(t, "stale delete", apierrors.ReasonForError(err), metav1.StatusReasonConflict)
	want(t, "delete", leases.Delete(ctx, "lock", metav1.DeleteOptions{}), nil)
	_, err = leases.Get(ctx, "lock", metav1.GetOptions{})
	want(t, "get after delete", apierrors.ReasonForError(err), metav1.StatusReasonNotFound)
}

func TestPatches(t *testing.T) {
	for _, test := range []struct {
		kind   types.PatchType
		patch  string
		reason metav1.StatusReason
	}{
		{types.MergePatchType, `{"metadata":{"labels":{"a":"b"}},"status":{"nodeInfo":{"bootID":"forged"}}}`, ""},
		{types.StrategicMergePatchType, `{"metadata":{"labels":{"a":"b"}}}`, ""},
		{types.JSONPatchType, `[{"op":"add","path":"/metadata/labels/a","value":"b"}]`, ""},
		{types.MergePatchType, `{"metadata":{"resourceVersion":"1","labels":{"a":"b"}}}`, metav1.StatusReasonConflict},
		{types.MergePatchType, `{"metadata":{"labels":{"a":"not a label"}}}`, metav1.StatusReasonInvalid},
		{types.MergePatchType, `{`, metav1.StatusReasonBadRequest},
		{types.JSONPatchType, `[{"op":"test","path":"/metadata/name","value":"w2"}]`, metav1.StatusReasonInvalid},
	} {
		f := newFixture(t, options(2))
		_, err := f.CoreV1().Nodes().Patch(t.Context(), "w1", test.kind, []byte(test.patch), metav1.PatchOptions{})
		want(t, test.patch, apierrors.ReasonForError(err), test.reason)
		want(t, test.patch+" took effect", f.node("w1").Labels["a"] == "b", test.reason == "")
		want(t, "boot ID", f.node("w1").Status.NodeInfo.BootID, "old")
	}
}

func TestPagesShowOneMoment(t *testing.T) {
	f := newFixture(t, options(4))
	var names []string
	for opts := (metav1.ListOptions{Limit: 2}); ; {
		page := must(f.CoreV1().Nodes().List(t.Context(), opts))
		for _, node := range page.Items {
			names = append(names, node.Name)
		}
		if opts.Continue == "" {
			want(t, "first page", len(names), 2)
			want(t, "delete", f.CoreV1().Nodes().Delete(t.Context(), "w4", metav1.DeleteOptions{}), nil)
		}
		if opts.Continue = page.Continue; opts.Continue == "" {
			break
		}
	}
	want(t, "nodes", names, []string{"cp1", "w1", "w2", "w3", "w4"})
	want(t, "pods of the deleted node", len(f.podsOn("w4")), 0)
}

func TestSelectors(t *testing.T) {
	f := newFixture(t, options(3))
	pods := f.CoreV1().Pods("kube-system")
	found := must(pods.List(t.Context(), metav1.ListOptions{LabelSelector: "component=kube-apiserver"})).Items
	want(t, "endpoint", found[0].Annotations[endpointAnnotation], "127.0.0.1:7001")
	found = must(pods.List(t.Context(), metav1.ListOptions{LabelSelector: "!tier", FieldSelector: "spec.nodeName=cp1"})).Items
	want(t, "DaemonSet pods on cp1", len(found), 2)
	_, err := pods.List(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodename=cp1"})
	want(t, "unknown field", apierrors.ReasonForError(err), metav1.StatusReasonBadRequest)
}

func TestWatchCatchesUpAndFollows(t *testing.T) {
	f := newFixture(t, options(2))
	server := httptest.NewServer(f.Handler())
	defer server.Close()
	defer f.Close()
	client := must(kubernetes.NewForConfig(&rest.Config{Host: server.URL}))

	since := f.node("w2").ResourceVersion
	f.patchNode("w1", `{"metadata":{"labels":{"a":"b"}}}`)
	w := must(client.CoreV1().Nodes().Watch(t.Context(), metav1.ListOptions{LabelSelector: "a=b", ResourceVersion: since}))
	defer w.Stop()
	f.patchNode("w2", `{"metadata":{"labels":{"c":"d"}}}`)
	f.patchNode("w1", `{"metadata":{"labels":{"c":"d"}}}`)
	f.patchNode("w1", `{"metadata":{"labels":{"a":null}}}`)
	for _, kind := range []watch.EventType{watch.Added, watch.Modified, watch.Deleted} {
		event := <-w.ResultChan()
		want(t, "event", string(event.Type)+" "+event.Object.(*corev1.Node).Name, string(kind)+" w1")
	}

	source := cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "nodes", "", fields.Everything())
	informer := cache.NewSharedInformer(source, &corev1.Node{}, 0)
	go informer.RunWithContext(t.Context())
	<-informer.HasSyncedChecker().Done()
	want(t, "an informer's nodes", slices.Sorted(slices.Values(informer.GetStore().ListKeys())), []string{"cp1", "w1", "w2"})
}

func TestForbidHoldsInReviewsAndForReal(t *testing.T) {
	f := newFixture(t, options(3, "forbid=create:pods/eviction"))
	for subresource, allowed := range map[string]bool{"eviction": false, "": true} {
		review := &authorizationv1.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: "create", Resource: "pods", Subresource: subresource}
		review = must(f.AuthorizationV1().SelfSubjectAccessReviews().Create(t.Context(), review, metav1.CreateOptions{}))
		want(t, "review of pods/"+subresource, review.Status.Allowed, allowed)
	}
	want(t, "eviction", apierrors.ReasonForError(f.tryEvict(f.app("web")[0], nil)), metav1.StatusReasonForbidden)
	want(t, "count", f.Report().Requests["create pods/eviction"], 1)
}
