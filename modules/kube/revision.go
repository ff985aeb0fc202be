package kube

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	revisionKeyName  = "orchd-revision-key"
	revisionKeyField = "key"
)

// ToRevise covers RevisionKey and EnsureRevisionKey.
var ToRevise = []Permission{
	{Verb: "get", Resource: "secrets", Namespace: ledgerNamespace, Name: revisionKeyName},
	{Verb: "create", Resource: "secrets", Namespace: ledgerNamespace},
}

// ErrKeyLost says that a revision was made with a key that the cluster no longer has.
var ErrKeyLost = errors.New("the Secret " + ledgerNamespace + "/" + revisionKeyName + " was deleted or replaced")

// A RevisionKey keys the hashes of specs. Many may read a Node, and from a plain hash
// they could guess a short password. It is nil until a first revision is recorded.
type RevisionKey []byte

// A Revision identifies the content of a spec, and gives nothing of it away. The zero value stands for no spec.
// It is kept as an annotation, so the JSON names are a stored format.
type Revision struct {
	ID string `json:"-"`
	// Key identifies the RevisionKey.
	Key string `json:"key"`
	// Parts has a hash for each part of the spec.
	Parts map[string]string `json:"parts"`
}

// Revision returns that of the spec whose parts have these digests.
func (k RevisionKey) Revision(digests map[string]string) Revision {
	if len(digests) == 0 {
		return Revision{}
	}
	revision := Revision{Key: k.hash(4), Parts: make(map[string]string, len(digests))}
	var all []string
	for _, part := range slices.Sorted(maps.Keys(digests)) {
		revision.Parts[part] = k.hash(4, part, digests[part])
		all = append(all, part, digests[part])
	}
	revision.ID = k.hash(10, all...)
	return revision
}

func (k RevisionKey) hash(size int, texts ...string) string {
	mac := hmac.New(sha256.New, k)
	for _, text := range texts {
		fmt.Fprintf(mac, "%d:%s", len(text), text)
	}
	return hex.EncodeToString(mac.Sum(nil)[:size])
}

// RevisionKey reads the cluster's key.
func (c *Client) RevisionKey(ctx context.Context) (RevisionKey, error) {
	return persist(ctx, c.timing.blip, func() (RevisionKey, error) { return c.getRevisionKey(ctx) })
}

func (c *Client) getRevisionKey(ctx context.Context) (RevisionKey, error) {
	secret, err := c.api.CoreV1().Secrets(ledgerNamespace).Get(ctx, revisionKeyName, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading Secret %s/%s: %w", ledgerNamespace, revisionKeyName, err)
	case len(secret.Data[revisionKeyField]) == 0:
		return nil, Hopeless(fmt.Errorf("the Secret %s/%s holds no key; delete it", ledgerNamespace, revisionKeyName))
	}
	return secret.Data[revisionKeyField], nil
}

// EnsureRevisionKey reads the cluster's key, and makes one if there is none.
func (c *Client) EnsureRevisionKey(ctx context.Context) (RevisionKey, error) {
	return persist(ctx, c.timing.outage, func() (RevisionKey, error) {
		if key, err := c.getRevisionKey(ctx); key != nil || err != nil {
			return key, err
		}
		key := RevisionKey(rand.Text())
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: revisionKeyName}, Immutable: new(true), Data: map[string][]byte{revisionKeyField: key},
		}
		if _, err := c.api.CoreV1().Secrets(ledgerNamespace).Create(ctx, secret, metav1.CreateOptions{}); err != nil {
			return nil, fmt.Errorf("creating Secret %s/%s: %w", ledgerNamespace, revisionKeyName, err)
		}
		return key, nil
	})
}
