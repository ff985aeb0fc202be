// Package pillar gathers the data that says what is wanted, and keeps its secrets out of sight.
package pillar

import (
	"context"
	"errors"
	"fmt"

	"orchd/engine/diag"
	"orchd/engine/document"
)

// ErrUnavailable says that the config API gave no good reply and that no cached one can stand in.
var ErrUnavailable = errors.New("the pillar is unavailable")

// Options name the layers of a pillar. Later layers win: files, API, values.
type Options struct {
	Files  []string
	API    *API
	Values *document.Node
	// Secrets holds globs for the keys whose values are masked. Nil means DefaultSecrets.
	Secrets []string
	// CacheDir is where the last good reply of the API is kept. If empty, none is.
	CacheDir string
	// Offline takes the API's layer from the cache, without asking the API.
	Offline bool
	// CacheLater leaves a new reply out of the cache until Snapshot.Cache.
	CacheLater bool
}

// Load merges the layers. Its error is a diag.List for bad input, or wraps ErrUnavailable or
// the context's error.
func Load(ctx context.Context, opts Options) (*Snapshot, error) {
	s := &Snapshot{Data: &document.Node{Type: document.Map}, Secrets: opts.Secrets}
	if s.Secrets == nil {
		s.Secrets = DefaultSecrets
	}
	var faults diag.List
	for _, file := range opts.Files {
		layer, problems := document.Load(file)
		faults.Append(problems)
		faults.Append(checkLayer(layer))
		if layer.IsNull() {
			s.warn("the pillar file %s is empty", file)
		}
		s.add(layer, file)
	}
	faults.Append(checkLayer(opts.Values))
	if err := faults.Err(); err != nil {
		return nil, err
	}
	if opts.API != nil {
		if err := s.addAPI(ctx, opts); err != nil {
			return nil, err
		}
	}
	if len(opts.Values.Keys()) > 0 {
		s.add(opts.Values, "values in the config")
	}
	if opts.API != nil && len(s.Data.Entries) == 0 {
		return nil, fmt.Errorf("%w: the config API %s gave an empty object, and there is no other data", ErrUnavailable, opts.API.name())
	}
	if !opts.CacheLater {
		s.Cache()
	}
	return s, nil
}

func checkLayer(layer *document.Node) (faults diag.List) {
	if !layer.IsNull() && layer.Type != document.Map {
		faults.Add(layer.Pos, "a pillar is a map of keys and values, not %s", layer.Describe())
	}
	return faults
}

func (s *Snapshot) add(layer *document.Node, source string) {
	s.Data = document.Merge(s.Data, layer)
	s.Sources = append(s.Sources, source)
}
