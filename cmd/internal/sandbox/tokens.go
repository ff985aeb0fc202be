package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
)

// tokens holds every bootstrap token that was ever made, and whether it is still valid.
type tokens struct {
	mu    sync.Mutex
	valid map[string]bool
}

// Tokens returns every bootstrap token that was made, and whether it is still valid.
func (s *Sandbox) Tokens() map[string]bool {
	s.tokens.mu.Lock()
	defer s.tokens.mu.Unlock()
	return maps.Clone(s.tokens.valid)
}

// CreateToken is part of debian.Surroundings.
func (h *host) CreateToken(token string) error {
	if !h.offers(apiPort) || token == "" {
		return errors.New("this needs admin.conf, and a token in the config")
	}
	t := &h.sandbox.tokens
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.valid == nil {
		t.valid = map[string]bool{}
	}
	t.valid[token] = true
	return nil
}

// DeleteToken is part of debian.Surroundings.
func (h *host) DeleteToken(id string) error {
	t := &h.sandbox.tokens
	t.mu.Lock()
	defer t.mu.Unlock()
	for token, valid := range t.valid {
		if valid && strings.HasPrefix(token, id+".") {
			t.valid[token] = false
			return nil
		}
	}
	return fmt.Errorf("failed to delete bootstrap token %q: secrets %q not found", id, "bootstrap-token-"+id)
}
