package pillar

import (
	"regexp"
	"slices"
	"strings"

	"orchd/engine/document"
	"orchd/engine/internal/glob"
)

// Hidden stands in for a secret.
const Hidden = "********"

// DefaultSecrets holds the globs that apply where the config names none.
var DefaultSecrets = []string{"*password*", "*token*", "*key*", "*secret*"}

// CheckSecretPattern reports whether pattern can be used in Options.Secrets.
func CheckSecretPattern(pattern string) error {
	_, err := glob.Compile(pattern)
	return err
}

// secretKeys tells which keys hold secrets.
type secretKeys []*regexp.Regexp

func compileSecretKeys(patterns []string) secretKeys {
	keys := make(secretKeys, len(patterns))
	for i, pattern := range patterns {
		var err error
		if keys[i], err = glob.Compile(strings.ToLower(pattern)); err != nil {
			keys[i] = regexp.MustCompile("") // Better to hide everything than to miss what was meant.
		}
	}
	return keys
}

func (k secretKeys) match(key string) bool {
	key = strings.ToLower(key)
	return slices.ContainsFunc(k, func(pattern *regexp.Regexp) bool { return pattern.MatchString(key) })
}

// holdsSecret tells whether the entry key of the mapping n is a secret. kubeadm and Kubernetes
// write flags and variables as {name: ..., value: ...}, where the name says what the value is.
func (k secretKeys) holdsSecret(n *document.Node, key string) bool {
	return k.match(key) || key == "value" && slices.ContainsFunc(n.Entries, func(entry document.Entry) bool {
		return entry.Key == "name" && entry.Value.IsScalar() && k.match(entry.Value.Text)
	})
}

// rewrite copies a tree, and lets change replace each scalar. A scalar is secret if it is at or
// under a secret key.
func (k secretKeys) rewrite(n *document.Node, secret bool, change func(scalar *document.Node, secret bool) *document.Node) *document.Node {
	if n.IsNull() {
		return n
	}
	if n.IsScalar() {
		return change(n, secret)
	}
	copied := &document.Node{Type: n.Type, Pos: n.Pos}
	copied.Items = slices.Grow(copied.Items, len(n.Items))
	for _, item := range n.Items {
		copied.Items = append(copied.Items, k.rewrite(item, secret, change))
	}
	for _, entry := range n.Entries {
		entry.Value = k.rewrite(entry.Value, secret || k.holdsSecret(n, entry.Key), change)
		copied.Entries = append(copied.Entries, entry)
	}
	return copied
}

// collect appends the secrets in a tree.
func (k secretKeys) collect(secrets []string, n *document.Node, secret bool) []string {
	if n.IsNull() {
		return secrets
	}
	if secret && n.IsScalar() {
		return append(secrets, n.Text)
	}
	for _, item := range n.Items {
		secrets = k.collect(secrets, item, secret)
	}
	for _, entry := range n.Entries {
		secrets = k.collect(secrets, entry.Value, secret || k.holdsSecret(n, entry.Key))
	}
	return secrets
}

func (k secretKeys) masker(data *document.Node) *Masker {
	return newMasker(k.collect(nil, data, false))
}

// Masker returns a Masker for the snapshot's secrets. Keep it: making one reads the whole pillar.
func (s *Snapshot) Masker() *Masker { return s.MaskerWith(nil) }

// MaskerWith is Masker, and also hides the parameters that are named like a secret.
func (s *Snapshot) MaskerWith(params map[string]string) *Masker {
	if s == nil {
		return nil
	}
	keys := compileSecretKeys(s.Secrets)
	secrets := keys.collect(nil, s.Data, false)
	for name, value := range params {
		if keys.match(name) {
			secrets = append(secrets, value)
		}
	}
	return newMasker(secrets)
}

// Masked returns a copy in which every secret is hidden, also where another value repeats it.
func (s *Snapshot) Masked() *Snapshot {
	masked, masker := *s, s.Masker()
	masked.Data = compileSecretKeys(s.Secrets).rewrite(s.Data, false, func(scalar *document.Node, secret bool) *document.Node {
		text := Hidden
		if !secret {
			text = masker.Mask(scalar.Text)
		}
		if text == scalar.Text {
			return scalar
		}
		return &document.Node{Type: document.String, Text: text, Pos: scalar.Pos}
	})
	return &masked
}
