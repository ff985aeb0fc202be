package login

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"orchd/engine/store"
)

const (
	// A provider is asked again twice a day. A token's session ends with the token, so it may last as long as a page on the wall.
	providerLife = 12 * time.Hour
	// TokenLife is the longest life of a session.
	TokenLife = 30 * 24 * time.Hour
	// mostSessions is how many one user may have.
	mostSessions = 20
)

type session struct {
	User    User      `json:"user"`
	Expires time.Time `json:"expires"`
	// Token is the hash of the token that it began with. Terms is that of the provider's settings, if it began there.
	Token string `json:"token,omitempty"`
	Terms string `json:"terms,omitempty"`
}

// Sessions are the logins of browsers. They outlast a restart; the file holds only their hashes.
type Sessions struct {
	path     string
	tokens   *Tokens
	provider *Provider

	mu     sync.Mutex
	byHash map[string]session
}

// OpenSessions takes a nil provider where there is none.
func OpenSessions(path string, tokens *Tokens, provider *Provider) (*Sessions, error) {
	stored, err := store.Load[map[string]session](path)
	if errors.Is(err, fs.ErrNotExist) {
		stored = map[string]session{}
	} else if err != nil {
		return nil, fmt.Errorf("%w; removing the file only logs everybody out", err)
	}
	return &Sessions{path: path, tokens: tokens, provider: provider, byHash: stored}, nil
}

// Begin returns the secret of a new session. token is what the user logged in with, or empty if the provider vouched for them.
func (s *Sessions) Begin(user User, token string) (secret string, err error) {
	fresh := session{User: user, Expires: time.Now().Add(TokenLife), Token: hash(token)}
	if token == "" {
		fresh = session{User: user, Expires: time.Now().Add(providerLife), Terms: s.provider.terms()}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.byHash, func(_ string, old session) bool { return time.Now().After(old.Expires) })
	own := slices.DeleteFunc(slices.Collect(maps.Keys(s.byHash)), func(key string) bool { return s.byHash[key].User.Name != user.Name })
	if len(own) >= mostSessions {
		delete(s.byHash, slices.MinFunc(own, func(a, b string) int { return s.byHash[a].Expires.Compare(s.byHash[b].Expires) }))
	}
	secret = rand.Text()
	s.byHash[hash(secret)] = fresh
	return secret, store.Save(s.path, s.byHash)
}

// Find returns the user of a session that still holds.
func (s *Sessions) Find(secret string) (User, bool) {
	s.mu.Lock()
	found := s.byHash[hash(secret)]
	s.mu.Unlock()
	switch {
	case time.Now().After(found.Expires):
		return User{}, false
	case found.Token != "":
		return s.tokens.findHash(found.Token)
	case s.provider == nil || found.Terms != s.provider.terms():
		return User{}, false
	}
	return found.User, true
}

// End ends a session.
func (s *Sessions) End(secret string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byHash, hash(secret))
	return store.Save(s.path, s.byHash)
}
