package kube

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/modules/kubeadm/layout"
)

// A Publication is one of the configurations that kubeadm keeps in a ConfigMap.
type Publication struct{ ConfigMap, key string }

// The publications.
var (
	KubeadmPublication = Publication{layout.KubeadmConfigMap, "ClusterConfiguration"}
	KubeletPublication = Publication{layout.KubeletConfigMap, "kubelet"}
)

// To returns the permission for a verb: Published needs get, and Republish and Unpublish update too.
func (p Publication) To(verb string) Permission {
	return Permission{Verb: verb, Resource: "configmaps", Namespace: metav1.NamespaceSystem, Name: p.ConfigMap}
}

const (
	replacedAnnotation = "orchd.io/replaced"
	replacedVersion    = 1
)

// replaced is what a ConfigMap held before a run changed it. The JSON names are a stored format.
type replaced struct {
	Version int    `json:"version"`
	Run     string `json:"run"`
	Text    string `json:"text"`
	// By is the SHA-256 of the text that took its place.
	By string `json:"by"`
}

func replacedIn(configMap *corev1.ConfigMap, run string) (earlier replaced, found bool) {
	err := json.Unmarshal([]byte(configMap.Annotations[replacedAnnotation]), &earlier)
	return earlier, err == nil && earlier.Version == replacedVersion && earlier.Run == run
}

func sumOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// Published returns the publication's text.
func (c *Client) Published(ctx context.Context, p Publication) (string, error) {
	return c.published(ctx, metav1.NamespaceSystem, p.ConfigMap, p.key)
}

// Republish replaces the text, unless somebody has changed it since it was read. The old one is kept for Unpublish.
func (c *Client) Republish(ctx context.Context, p Publication, run, read, text string) error {
	_, err := c.editPublished(ctx, p, func(configMap *corev1.ConfigMap) (bool, error) {
		switch configMap.Data[p.key] {
		case text:
			return false, nil
		case read:
		default:
			return false, fmt.Errorf("somebody has just changed the ConfigMap %s", p.ConfigMap)
		}
		earlier, found := replacedIn(configMap, run)
		if !found {
			earlier = replaced{Version: replacedVersion, Run: run, Text: read}
		}
		earlier.By = sumOf(text)
		note, err := json.Marshal(earlier)
		metav1.SetMetaDataAnnotation(&configMap.ObjectMeta, replacedAnnotation, string(note))
		configMap.Data[p.key] = text
		return true, err
	})
	return err
}

// RepublishedBy reports whether the publication still is as the run left it.
func (c *Client) RepublishedBy(ctx context.Context, p Publication, run string) (is bool, err error) {
	_, err = c.editPublished(ctx, p, func(configMap *corev1.ConfigMap) (bool, error) {
		earlier, found := replacedIn(configMap, run)
		is = found && earlier.By == sumOf(configMap.Data[p.key])
		return false, nil
	})
	return is, err
}

// Unpublish takes the run's Republish back, if nothing has come since.
func (c *Client) Unpublish(ctx context.Context, p Publication, run string) (changed bool, err error) {
	return c.editPublished(ctx, p, func(configMap *corev1.ConfigMap) (bool, error) {
		earlier, found := replacedIn(configMap, run)
		if !found || earlier.By != sumOf(configMap.Data[p.key]) {
			return false, nil
		}
		delete(configMap.Annotations, replacedAnnotation)
		configMap.Data[p.key] = earlier.Text
		return true, nil
	})
}

func (c *Client) editPublished(ctx context.Context, p Publication, edit func(*corev1.ConfigMap) (changed bool, err error)) (bool, error) {
	configMaps := c.api.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	changed, err := persist(ctx, c.timing.outage, func() (bool, error) {
		configMap, err := configMaps.Get(ctx, p.ConfigMap, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		changed, err := edit(configMap)
		if err != nil {
			return false, Hopeless(err)
		}
		if changed {
			_, err = configMaps.Update(ctx, configMap, metav1.UpdateOptions{})
		}
		return changed, err
	})
	if err != nil {
		return false, fmt.Errorf("kubeadm's ConfigMap kube-system/%s: %w", p.ConfigMap, err)
	}
	return changed, nil
}
