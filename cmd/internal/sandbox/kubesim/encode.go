package kubesim

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/client-go/kubernetes/scheme"
	restwatch "k8s.io/client-go/rest/watch"
)

// formatFor is protobuf if that is the client's first choice, and else JSON.
func formatFor(in *http.Request) runtime.SerializerInfo {
	mediaType := runtime.ContentTypeJSON
	if first, _, _ := strings.Cut(in.Header.Get("Accept"), ","); first == runtime.ContentTypeProtobuf {
		mediaType = first
	}
	format, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType) // It has both.
	return format
}

func respond(w http.ResponseWriter, format runtime.SerializerInfo, code int, answer runtime.Object) {
	var err error
	if page, isList := answer.(*listing); isList && !format.EncodesAsText {
		answer, err = page.typed()
	}
	var body []byte
	if err == nil {
		body, err = runtime.Encode(format.Serializer, answer)
	}
	if err != nil {
		respondError(w, err)
		return
	}
	w.Header().Set("Content-Type", format.MediaType)
	w.WriteHeader(code)
	_, _ = w.Write(body) // It can only fail because the client has gone.
}

// typed copies the listing into the list type of its kind.
func (l *listing) typed() (runtime.Object, error) {
	list, err := scheme.Scheme.New(l.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	list.GetObjectKind().SetGroupVersionKind(l.GroupVersionKind())
	header := list.(metav1.ListInterface)
	header.SetResourceVersion(l.ResourceVersion)
	header.SetContinue(l.Continue)
	items := make([]runtime.Object, len(l.Items))
	for i, item := range l.Items {
		items[i] = item
	}
	return list, meta.SetList(list, items)
}

func eventEncoder(w io.Writer, format runtime.SerializerInfo) *restwatch.Encoder {
	stream := format.StreamSerializer
	return restwatch.NewEncoder(streaming.NewEncoder(stream.NewFrameWriter(w), stream.Serializer), format.Serializer)
}

func respondError(w http.ResponseWriter, err error) {
	known := apierrors.NewInternalError(err)
	errors.As(err, &known)
	status := known.Status()
	status.TypeMeta = statusType
	respondJSON(w, int(status.Code), status)
}

func respondJSON[T any](w http.ResponseWriter, code int, body T) {
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	w.WriteHeader(code)
	// It can only fail because the client has gone.
	_ = json.NewEncoder(w).Encode(body)
}
