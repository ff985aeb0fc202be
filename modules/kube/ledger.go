package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The ledger is the one ConfigMap that holds what no Node can.
const (
	ledgerNamespace = metav1.NamespaceSystem
	ledgerName      = "orchd"
)

// What the ledger needs.
var (
	toReadLedger = Permission{Verb: "get", Resource: "configmaps", Namespace: ledgerNamespace, Name: ledgerName}
	// ToKeepLedger covers reading and writing the ledger.
	ToKeepLedger = []Permission{
		toReadLedger,
		{Verb: "patch", Resource: "configmaps", Namespace: ledgerNamespace, Name: ledgerName},
		{Verb: "create", Resource: "configmaps", Namespace: ledgerNamespace},
	}
)

// A Ledger is the content of that ConfigMap: JSON values under keys of the form TOPIC.HOST.
type Ledger struct{ entries map[string]string }

var unfitForKey = regexp.MustCompile(`[^\w.-]`)

func ledgerKey(topic, host string) string {
	return topic + "." + unfitForKey.ReplaceAllString(host, "_")
}

// Ledger reads the ledger, which is empty until something is written to it.
func (c *Client) Ledger(ctx context.Context) (Ledger, error) {
	found, err := persist(ctx, c.timing.blip, func() (*corev1.ConfigMap, error) {
		return c.api.CoreV1().ConfigMaps(ledgerNamespace).Get(ctx, ledgerName, metav1.GetOptions{})
	})
	switch {
	case apierrors.IsNotFound(err):
		return Ledger{}, nil
	case err != nil:
		return Ledger{}, fmt.Errorf("reading ConfigMap %s/%s: %w", ledgerNamespace, ledgerName, err)
	}
	return Ledger{found.Data}, nil
}

// read decodes an entry, and leaves into as it is if there is none.
func (l Ledger) read(key string, into any) error {
	text, found := l.entries[key]
	if !found {
		return nil
	}
	if err := json.Unmarshal([]byte(text), into); err != nil {
		return fmt.Errorf("the entry %s of ConfigMap %s/%s is damaged: %w", key, ledgerNamespace, ledgerName, err)
	}
	return nil
}

// writeLedger sets one entry, or removes it if value is nil. The other entries stay as they are.
func (c *Client) writeLedger(ctx context.Context, key string, value any) error {
	var text *string
	if value != nil {
		encoded, err := json.Marshal(value)
		if err != nil {
			return err
		}
		text = new(string(encoded))
	}
	return c.editLedger(ctx, ledgerPatch{Data: map[string]*string{key: text}}, func() error {
		if text == nil {
			return nil
		}
		first := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: ledgerName}, Data: map[string]string{key: *text}}
		_, err := c.api.CoreV1().ConfigMaps(ledgerNamespace).Create(ctx, first, metav1.CreateOptions{})
		return err // a conflict leads back to the patch
	})
}

// A ledgerPatch is a JSON merge patch. A nil entry or annotation is removed.
type ledgerPatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Data map[string]*string `json:"data,omitempty"`
}

// editLedger applies the patch, or calls missing. It names the version that it read, so that Lease.AnnounceToCluster voids it.
func (c *Client) editLedger(ctx context.Context, patch ledgerPatch, missing func() error) error {
	configMaps := c.api.CoreV1().ConfigMaps(ledgerNamespace)
	_, err := persist(ctx, c.timing.outage, func() (*corev1.ConfigMap, error) {
		c.ledgerWrites.Lock()
		defer c.ledgerWrites.Unlock()
		current, err := configMaps.Get(ctx, ledgerName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, missing()
		}
		if err != nil {
			return nil, err
		}
		patch.Metadata.ResourceVersion = current.ResourceVersion
		body, _ := json.Marshal(patch) // strings always encode
		return configMaps.Patch(ctx, ledgerName, types.MergePatchType, body, metav1.PatchOptions{})
	})
	if err != nil {
		return fmt.Errorf("writing ConfigMap %s/%s: %w", ledgerNamespace, ledgerName, err)
	}
	return nil
}

func (c *Client) annotateLedger(ctx context.Context, name string, value *string) error {
	var patch ledgerPatch
	patch.Metadata.Annotations = map[string]*string{name: value}
	body, _ := json.Marshal(patch) // strings always encode
	_, err := c.api.CoreV1().ConfigMaps(ledgerNamespace).Patch(ctx, ledgerName, types.MergePatchType, body, metav1.PatchOptions{})
	return err
}
