package pillar

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
)

// A Snapshot is the merged pillar. A run stores it, so the JSON names are a stored format.
type Snapshot struct {
	Data *document.Node `json:"data"`
	// Secrets holds the globs for the keys whose values are masked.
	Secrets []string `json:"secrets,omitempty"`
	// Sources says where the layers came from, the weakest first.
	Sources  []string `json:"sources,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	fresh *freshReply
}

// Get returns the value at a path such as spec.packages.chrony or windows.0.days, or the whole
// pillar for an empty path. Keys may hold dots themselves.
func (s *Snapshot) Get(keyPath string) (*document.Node, error) {
	n := s.Data
	for rest := keyPath; rest != ""; {
		next, remainder := descend(n, rest)
		if next == nil {
			return nil, missingKey(n, keyPath, rest)
		}
		n, rest = next, remainder
	}
	return n, nil
}

// descend takes the longest start of path that is a key or an index of n.
func descend(n *document.Node, path string) (child *document.Node, rest string) {
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '.') {
		child = n.Get(path[:end])
		if i, err := strconv.Atoi(path[:end]); err == nil && n != nil && i >= 0 && i < len(n.Items) {
			child = n.Items[i]
		}
		if child != nil {
			return child, strings.TrimPrefix(path[end:], ".")
		}
	}
	return nil, ""
}

func missingKey(parent *document.Node, keyPath, rest string) error {
	key, _, _ := strings.Cut(rest, ".")
	text := fmt.Sprintf("the pillar has no key %q", key)
	if under := strings.TrimSuffix(keyPath[:len(keyPath)-len(rest)], "."); under != "" {
		text += " under " + under
	}
	if hint := diag.Suggest(key, parent.Keys()); hint != "" {
		text += "; " + hint
	}
	return errors.New(text)
}
