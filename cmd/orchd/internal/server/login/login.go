// Package login finds out who a client is: by a token, by a session, or through an OpenID Connect provider.
package login

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"orchd/cmd/orchd/internal/config"
	"orchd/engine/document"
)

// A Role says what a user may do. The zero value is that of nobody.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"
	Operator Role = "operator"
)

// Covers reports whether r may do all that needed may.
func (r Role) Covers(needed Role) bool { return needed == "" || r == needed || r == Operator }

// A User is who a client is.
type User struct {
	Name string `json:"name"`
	// Subject is the provider's name for a person, which they cannot change. It is empty for a token.
	Subject string `json:"subject,omitempty"`
	Role    Role   `json:"role,omitempty"`
	// Address is where the client is now.
	Address string `json:"-"`
}

// Is errs toward one person: the same name counts, whichever way each logged in.
func (u User) Is(other User) bool {
	return strings.EqualFold(u.Name, other.Name) || u.Subject != "" && u.Subject == other.Subject
}

// StrongToken is the length from which a token is taken to be beyond guessing.
const StrongToken = 20

// Tokens knows the users of the config. It reads their files again every second, so a token can be changed or revoked at any time.
type Tokens struct {
	users map[string]config.User
	owner string

	mu     sync.Mutex
	read   time.Time
	byHash map[string]User
}

// NewTokens makes a token for the owner if nobody else could log in. warn hears of tokens that are weak.
func NewTokens(settings config.Serve, warn func(string)) (*Tokens, error) {
	t := &Tokens{users: settings.Users}
	if len(settings.Users) == 0 && settings.OIDC == nil {
		t.owner = rand.Text()
	}
	return t, t.load(warn)
}

// Owner returns the owner's token, which lasts as long as the process, or "" if there is none.
func (t *Tokens) Owner() string { return t.owner }

// Find returns the user whose token that is.
func (t *Tokens) Find(token string) (User, bool) { return t.findHash(hash(token)) }

func (t *Tokens) findHash(sum string) (User, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.read) > time.Second {
		_ = t.load(func(string) {}) // Whose file is at fault cannot log in.
	}
	user := t.byHash[sum]
	return user, user.Role != ""
}

func (t *Tokens) load(warn func(string)) (faults error) {
	t.read, t.byHash = time.Now(), map[string]User{}
	if t.owner != "" {
		t.byHash[hash(t.owner)] = User{Name: "owner", Role: Operator}
	}
	for _, name := range slices.Sorted(maps.Keys(t.users)) {
		token, err := readToken(t.users[name].TokenFile)
		if twin, taken := t.byHash[hash(token)]; taken {
			err, t.byHash[hash(token)] = fmt.Errorf("%s has the same token; each user needs their own", twin.Name), User{Name: twin.Name}
		}
		if err != nil {
			faults = errors.Join(faults, fmt.Errorf("serve.users.%s: %w", name, err))
			continue
		}
		if len(token) < StrongToken {
			warn(fmt.Sprintf("the token of %s is short enough to be guessed; `openssl rand -hex 32` makes a good one", name))
		}
		t.byHash[hash(token)] = User{Name: name, Role: Role(t.users[name].Role)}
	}
	return faults
}

func readToken(path config.Path) (string, error) {
	text, err := document.ReadFile(string(path))
	token := strings.TrimSpace(string(text))
	if err == nil && (token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })) {
		return "", fmt.Errorf("%s must hold one token, of ASCII characters without spaces", path)
	}
	return token, err
}

// hash is what secrets are looked up by, so that the time of a look-up tells nothing of them.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
