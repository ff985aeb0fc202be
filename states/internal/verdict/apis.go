package verdict

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"

	"orchd/modules/abridge"
)

// knownMinor is that of the Go types that orchd is built with.
const knownMinor = 37

// removals maps each kind that has an end to the minor version that no longer serves it.
var removals = sync.OnceValue(func() map[schema.GroupVersionKind]uint {
	all := map[schema.GroupVersionKind]uint{}
	for kind := range scheme.Scheme.AllKnownTypes() {
		object, _ := scheme.Scheme.New(kind) // it is known
		if mortal, ok := object.(interface{ APILifecycleRemoved() (major, minor int) }); ok {
			_, minor := mortal.APILifecycleRemoved()
			all[kind] = uint(minor) //nolint:gosec // a version
		}
	}
	return all
})

var (
	deprecatedCall = regexp.MustCompile(`(?m)^apiserver_requested_deprecated_apis\{(.*)\} 1$`)
	metricLabel    = regexp.MustCompile(`(\w+)="([^"]*)"`)
)

// lookAtCallers asks every API server, since each knows only the calls that it has had since it started.
func (q *inquiry) lookAtCallers(ctx context.Context) {
	const what = "the calls to APIs that will be removed"
	servers, err := q.client.APIServers(ctx)
	if err != nil {
		q.unchecked(APIs, "", what, err)
	}
	for _, h := range q.run.Hosts {
		if servers[h.Name] == "" {
			continue
		}
		metrics, err := q.client.ReadAPIServer(ctx, servers[h.Name], "/metrics", q.site.SSH(h).Dial)
		if err != nil {
			q.unchecked(APIs, h.Name, what, err)
		}
		q.noteCallers(h.Name, string(metrics))
	}
}

func (q *inquiry) noteCallers(server, metrics string) {
	for _, line := range deprecatedCall.FindAllStringSubmatch(metrics, -1) {
		labels := map[string]string{}
		for _, label := range metricLabel.FindAllStringSubmatch(line[1], -1) {
			labels[label[1]] = label[2]
		}
		if removed, err := version.ParseGeneric(labels["removed_release"]); err == nil && removed.Minor() <= q.Target.Minor() {
			q.block(APIs, server, fmt.Sprintf("since its API server started, something has called %s of %s, which %s removes",
				labels["resource"], path.Join(labels["group"], labels["version"]), removed),
				"update the caller, which the audit log marks with k8s.io/deprecated")
		}
	}
}

// lookAtWriters names those that last wrote an object through a version that is about to go. The objects themselves stay.
func (q *inquiry) lookAtWriters(ctx context.Context, api kubernetes.Interface) {
	const what = "the writers of APIs that will be removed"
	oldest, ending := q.oldest(), map[schema.GroupKind]bool{}
	for kind, minor := range removals() {
		ending[kind.GroupKind()] = ending[kind.GroupKind()] || oldest != nil && oldest.Minor() < minor && minor <= q.Target.Minor()
	}
	lists, err := api.Discovery().ServerPreferredResources()
	if len(lists) == 0 { // an aggregated API that is down spoils only its own
		q.unchecked(APIs, "", what, err)
	}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			kind := schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind)
			// To list through a version that ends would itself count as a call.
			if !ending[kind.GroupKind()] || kind.Group == "" || q.removes(kind) || !strings.Contains(resource.Verbs.String(), "list") {
				continue
			}
			if err := q.noteWriters(ctx, api, kind, resource.Name); err != nil {
				q.unchecked(APIs, "", what, err)
			}
		}
	}
}

func (q *inquiry) removes(kind schema.GroupVersionKind) bool {
	minor, ends := removals()[kind]
	return ends && minor <= q.Target.Minor()
}

func (q *inquiry) noteWriters(ctx context.Context, api kubernetes.Interface, kind schema.GroupVersionKind, resource string) error {
	type writer struct {
		name string
		kind schema.GroupVersionKind
	}
	objects := map[writer][]string{}
	for page, more := (metav1.PartialObjectMetadataList{}), true; more; more = page.Continue != "" {
		request := api.Discovery().RESTClient().Get().AbsPath("/apis", kind.Group, kind.Version, resource).Param("limit", "500").Param("continue", page.Continue)
		page = metav1.PartialObjectMetadataList{}
		if err := getJSON(ctx, request, "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1", &page); err != nil {
			return err
		}
		for _, object := range page.Items {
			for _, entry := range object.ManagedFields {
				// The API server's own writers move on with it.
				own := entry.Manager == "kube-apiserver" || strings.HasPrefix(entry.Manager, "api-priority-and-fairness-config-")
				if w := (writer{entry.Manager, schema.FromAPIVersionAndKind(entry.APIVersion, kind.Kind)}); q.removes(w.kind) && !own {
					objects[w] = append(objects[w], path.Join(object.Namespace, object.Name))
				}
			}
		}
	}
	for w, names := range objects {
		q.warn(APIs, "", fmt.Sprintf("%s wrote the %s %s as %s, which 1.%d removes", w.name, kind.Kind, abridge.Join(names, ", "), w.kind.GroupVersion(), removals()[w.kind]),
			"have it write "+kind.GroupVersion().String())
	}
	return nil
}
