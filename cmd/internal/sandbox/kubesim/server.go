package kubesim

import (
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
)

// Version is the Kubernetes version that the API server and the kubelets report.
const Version = "v1.33.4"

// Handler serves the Kubernetes API. It authenticates nobody.
func (c *Cluster) Handler() http.Handler {
	mux := http.NewServeMux()
	for _, path := range []string{"/healthz", "/livez", "/readyz"} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "ok")
		})
	}
	mux.HandleFunc("GET /version", func(w http.ResponseWriter, _ *http.Request) {
		respondJSON(w, http.StatusOK, version.Info{Major: "1", Minor: "33", GitVersion: Version, Platform: "linux/amd64"})
	})
	mux.HandleFunc("/", c.serveResource)
	return mux
}

func (c *Cluster) serveResource(w http.ResponseWriter, in *http.Request) {
	r, err := c.parseRequest(w, in)
	if err != nil {
		respondError(w, err)
		return
	}
	var answer runtime.Object
	var opened *watcher
	c.do(func() {
		c.record.requests[r.permission()]++
		if err = c.authorize(r); err != nil {
			return
		}
		if r.verb == "watch" && r.table != nil {
			opened, err = r.table.watch(r)
		} else {
			answer, err = c.answer(r)
		}
	})
	switch {
	case err != nil:
		respondError(w, err)
	case opened != nil:
		c.stream(w, r, opened)
	case r.verb == "create":
		respond(w, r.format, http.StatusCreated, answer)
	default:
		respond(w, r.format, http.StatusOK, answer)
	}
}

func (c *Cluster) answer(r *request) (runtime.Object, error) {
	switch {
	case r.permission() == reviewAccess:
		return c.review(r)
	case r.table == nil, r.key.namespace != "" && !r.table.namespaced:
		return nil, errNoSuchPath
	case r.verb == "list":
		return c.list(r)
	case r.verb == "create" && r.key.name == "":
		return c.create(r)
	case r.key.name == "":
		return nil, apierrors.NewMethodNotSupported(r.table.resource, r.verb)
	}
	stored := r.table.objects[r.key]
	if stored == nil {
		return nil, apierrors.NewNotFound(r.table.resource, r.key.name)
	}
	if r.permission() == evictPod {
		return c.evict(r, c.pods.get(r.key))
	}
	view, err := viewOf(stored, r.subresource)
	switch {
	case err != nil:
		return nil, err
	case r.verb == "get":
		return view, nil
	case r.verb == "update", r.verb == "patch":
		return update(r, stored, view)
	case r.verb == "delete" && r.subresource == "":
		return c.delete(r, stored)
	default:
		return nil, apierrors.NewMethodNotSupported(r.table.resource, r.verb)
	}
}

var statusType = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}

func success() *metav1.Status {
	return &metav1.Status{TypeMeta: statusType, Status: metav1.StatusSuccess}
}
