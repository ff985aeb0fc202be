// Package versionset holds a run to one set of package versions: that which its hosts were offered when it began.
package versionset

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"orchd/engine/state"
	"orchd/modules/host"
)

const format = 1

// A record is what one host was offered.
type record struct {
	Format int `json:"format"`
	// Steps is by the key of a Transaction.
	Steps map[string]offer `json:"steps"`
}

type offer struct {
	Platform string `json:"platform"`
	Sources  string `json:"sources"`
	// Versions is by the name of the package.
	Versions map[string]string `json:"versions"`
	// Late is when it was noted, if that was only after the run's start.
	Late time.Time `json:"late,omitzero"`
}

// A Set is the versions of one run. It is safe for concurrent use, with one call a host at a time.
type Set struct {
	dir   string
	hosts []*state.Host

	mu sync.Mutex
	// agreed remembers the outcome of each vote.
	agreed map[peerage]map[string]string
}

// Open returns the Set that is kept in dir. It does no I/O.
func Open(dir string, hosts []*state.Host) *Set {
	return &Set{dir: dir, hosts: hosts, agreed: map[peerage]map[string]string{}}
}

func (s *Set) path(h *state.Host) string { return filepath.Join(s.dir, url.PathEscape(h.Name)+".json") }

func (s *Set) read(h *state.Host) (record, error) {
	text, err := os.ReadFile(s.path(h))
	r := record{Steps: map[string]offer{}}
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err == nil && (r.Format != format || r.Steps == nil) {
		err = fmt.Errorf("it is not of format %d", format)
	}
	if err != nil {
		return r, fmt.Errorf("the package versions of this run cannot be read from %s: %w", s.path(h), err)
	}
	return r, nil
}

// Note keeps what the host is offered for the step at the run's start. The step's key tells it from the host's other steps.
func (s *Set) Note(h *state.Host, step string, resolution host.Resolution) error {
	return s.note(h, step, resolution, time.Time{})
}

// NoteLate is Note for a host whose sources have changed since, or that could not be asked then.
func (s *Set) NoteLate(h *state.Host, step string, resolution host.Resolution) error {
	return s.note(h, step, resolution, time.Now().UTC())
}

func (s *Set) note(h *state.Host, step string, resolution host.Resolution, late time.Time) error {
	r, err := s.read(h)
	if err != nil {
		return err
	}
	noted := offer{Platform: resolution.Platform, Sources: resolution.Sources, Versions: map[string]string{}, Late: late}
	for _, p := range resolution.Packages {
		noted.Versions[p.Name] = p.Version
	}
	r.Format, r.Steps[step] = format, noted
	text, err := json.Marshal(r)
	if err == nil {
		err = os.MkdirAll(s.dir, 0o700)
	}
	if err == nil {
		err = renameio.WriteFile(s.path(h), text, 0o600)
	}
	if err != nil {
		return fmt.Errorf("note the package versions of this run: %w", err)
	}
	s.admit(peerageOf(h, step, noted), noted)
	return nil
}
