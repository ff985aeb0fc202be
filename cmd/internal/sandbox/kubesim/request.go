package kubesim

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"reflect"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// maxBody is the limit that a real API server has.
const maxBody = 3 << 20

// A request is a call to the API, taken apart.
type request struct {
	verb        string
	resource    schema.GroupVersionResource
	subresource string
	key         key
	// table is nil for a resource that is not stored.
	table       *table
	params      url.Values
	contentType string
	body        []byte
	format      runtime.SerializerInfo
	gone        <-chan struct{}
}

var errNoSuchPath = apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)

func (c *Cluster) parseRequest(w http.ResponseWriter, in *http.Request) (*request, error) {
	r := &request{params: in.URL.Query(), contentType: in.Header.Get("Content-Type"), format: formatFor(in), gone: in.Context().Done()}
	if !r.parsePath(strings.Split(strings.Trim(in.URL.Path, "/"), "/")) {
		return nil, errNoSuchPath
	}
	r.table = c.tables[r.resource]
	r.verb = r.verbOf(in.Method)
	if in.Body != nil {
		var err error
		if r.body, err = io.ReadAll(http.MaxBytesReader(w, in.Body, maxBody)); err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
	}
	return r, nil
}

// parsePath reads (api | apis/GROUP)/VERSION[/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]].
func (r *request) parsePath(parts []string) bool {
	switch {
	case len(parts) > 2 && parts[0] == "api":
		r.resource.Version, parts = parts[1], parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		r.resource.Group, r.resource.Version, parts = parts[1], parts[2], parts[3:]
	default:
		return false
	}
	if len(parts) > 2 && parts[0] == "namespaces" {
		r.key.namespace, parts = parts[1], parts[2:]
	}
	var padded [3]string
	copy(padded[:], parts)
	r.resource.Resource, r.key.name, r.subresource = padded[0], padded[1], padded[2]
	return len(parts) <= 3
}

func (r *request) verbOf(method string) string {
	switch {
	case method == http.MethodPost:
		return "create"
	case method == http.MethodPut:
		return "update"
	case method == http.MethodDelete && r.key.name == "":
		return "deletecollection"
	case method != http.MethodGet || r.key.name != "":
		return strings.ToLower(method)
	case r.params.Get("watch") == "true" || r.params.Get("watch") == "1":
		return "watch"
	default:
		return "list"
	}
}

func (r *request) permission() permission {
	return permission{r.verb, path.Join(r.resource.Resource, r.subresource)}
}

func (r *request) dryRun() bool { return r.params.Has("dryRun") }

// number returns a numeric parameter, which is zero if it is absent.
func (r *request) number(name string) (uint64, error) {
	text := r.params.Get(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("%s %q is not a number", name, text))
	}
	return n, nil
}

// decode reads JSON or protobuf, which client-go sends unless it is told otherwise.
func decode(data []byte, into runtime.Object) error {
	got, _, err := scheme.Codecs.UniversalDeserializer().Decode(data, nil, into)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if reflect.TypeOf(got) != reflect.TypeOf(into) {
		return apierrors.NewBadRequest(fmt.Sprintf("the body is a %T, not a %T", got, into))
	}
	return nil
}
