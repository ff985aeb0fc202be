package kubesim

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const podStart, podStop = 2 * time.Second, time.Second

// A fixture is a cluster with a real client-go in front of it.
type fixture struct {
	*Cluster
	kubernetes.Interface
	testing.TB
}

type direct struct{ http.Handler }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	d.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}

func options(workers int, faults ...string) Options {
	opts := Options{PodStart: podStart, PodStop: podStop, Faults: faults}
	opts.Nodes = []NodeSpec{{Name: "cp1", ControlPlane: true, APIEndpoint: "127.0.0.1:7001"}}
	for i := range workers {
		opts.Nodes = append(opts.Nodes, NodeSpec{Name: fmt.Sprintf("w%d", i+1), BootID: "old"})
	}
	return opts
}

func newFixture(t testing.TB, opts Options) fixture {
	cluster := must(New(opts))
	t.Cleanup(cluster.Close)
	client := must(kubernetes.NewForConfig(&rest.Config{Host: "sandbox", QPS: -1, Transport: direct{cluster.Handler()}}))
	return fixture{cluster, client, t}
}

// simulate runs a test on three workers, under a clock that only pass moves.
func simulate(t *testing.T, test func(fixture), faults ...string) {
	synctest.Test(t, func(t *testing.T) { test(newFixture(t, options(3, faults...))) })
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func want[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (f fixture) node(name string) *corev1.Node {
	return must(f.CoreV1().Nodes().Get(f.Context(), name, metav1.GetOptions{}))
}

func (f fixture) patchNode(name, patch string) {
	must(f.CoreV1().Nodes().Patch(f.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
}

func (f fixture) cordon(name string, cordoned bool) {
	f.patchNode(name, fmt.Sprintf(`{"spec":{"unschedulable":%t}}`, cordoned))
}

func (f fixture) app(name string) []corev1.Pod {
	return must(f.CoreV1().Pods("").List(f.Context(), metav1.ListOptions{LabelSelector: "app=" + name})).Items
}

func (f fixture) podsOn(node string) []corev1.Pod {
	return must(f.CoreV1().Pods("").List(f.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})).Items
}

// homes counts an app's live pods on each node.
func (f fixture) homes(app string) map[string]int {
	homes := map[string]int{}
	for _, pod := range f.app(app) {
		if !terminating(&pod) {
			homes[pod.Spec.NodeName]++
		}
	}
	return homes
}

func (f fixture) tryEvict(pod corev1.Pod, opts *metav1.DeleteOptions) error {
	meta := metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}
	return f.PolicyV1().Evictions(pod.Namespace).Evict(f.Context(), &policyv1.Eviction{ObjectMeta: meta, DeleteOptions: opts})
}

// evictAll cordons a node and tries once to evict each of its pods.
func (f fixture) evictAll(node string) (refused int) {
	f.cordon(node, true)
	for _, pod := range f.podsOn(node) {
		if !boundToNode(&pod) && f.tryEvict(pod, nil) != nil {
			refused++
		}
	}
	return refused
}
