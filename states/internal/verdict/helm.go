package verdict

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
)

// lookAtHelm finds the releases that Helm could no longer upgrade, since it cannot read what it has stored of them.
func (q *inquiry) lookAtHelm(ctx context.Context, api kubernetes.Interface) {
	options := metav1.ListOptions{LabelSelector: "owner=helm,status=deployed", Limit: 20}
	for more := true; more; more = options.Continue != "" {
		page, err := api.CoreV1().Secrets(metav1.NamespaceAll).List(ctx, options)
		if err != nil {
			q.unchecked(APIs, "", "Helm's releases", err)
			return
		}
		options.Continue = page.Continue
		for _, secret := range page.Items {
			release := secret.Namespace + "/" + secret.Labels["name"]
			kinds, err := storedKinds(secret.Data["release"])
			if err != nil {
				q.unchecked(APIs, "", "the Helm release "+release, err)
			}
			for _, kind := range kinds {
				if q.removes(kind) {
					q.warn(APIs, "", fmt.Sprintf("the Helm release %s holds a %s of %s, which 1.%d removes", release, kind.Kind, kind.GroupVersion(), removals()[kind]),
						"upgrade the chart first; afterwards only `helm mapkubeapis` lets Helm go on")
				}
			}
		}
	}
}

// storedKinds reads a release as Helm stores it.
func storedKinds(stored []byte) (kinds []schema.GroupVersionKind, err error) {
	const largest = 64 << 20
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(stored)))
	if err != nil {
		return nil, err
	}
	var release struct{ Manifest string }
	if err := json.NewDecoder(io.LimitReader(unzipped, largest)).Decode(&release); err != nil {
		return nil, err
	}
	documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(release.Manifest))
	for {
		var object metav1.TypeMeta
		if err := documents.Decode(&object); errors.Is(err, io.EOF) {
			return kinds, nil
		} else if err != nil {
			return kinds, errors.New("its manifest is no YAML") // the cause might quote a secret
		}
		kinds = append(kinds, object.GroupVersionKind())
	}
}
