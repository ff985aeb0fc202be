package pillar

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"orchd/engine/document"
)

// minSecret is the length of the shortest text that is hidden in output. Hiding every "1" or
// "on" would garble it, and the gaps would give the value away.
const minSecret = 4

// A Masker hides secrets in text. It is safe for concurrent use, and a nil one hides nothing.
type Masker struct {
	// byStart holds the forms of the secrets by their first minSecret bytes.
	byStart map[string][]string
}

func newMasker(secrets []string) *Masker {
	m := &Masker{byStart: map[string][]string{}}
	for _, secret := range secrets {
		m.add(secret)
		for line := range strings.Lines(secret) {
			m.add(strings.TrimSpace(line))
		}
	}
	return m
}

func (m *Masker) add(secret string) {
	trimmed := strings.TrimSpace(secret)
	if _, err := document.ParseBool(trimmed); err == nil || len(trimmed) < minSecret {
		return
	}
	for _, form := range forms(secret) {
		if start := form[:minSecret]; !slices.Contains(m.byStart[start], form) {
			m.byStart[start] = append(m.byStart[start], form)
		}
	}
}

// forms lists the ways in which programs commonly print a text. None is shorter than it.
func forms(text string) []string {
	unquote := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	htmlSafe, _ := json.Marshal(text) // A string always encodes.
	return []string{
		text,
		unquote(strconv.Quote(text)),
		unquote(string(htmlSafe)),
		unquote(string(document.Text(text).JSON())),
		strings.ReplaceAll(text, "'", `'\''`),
		url.QueryEscape(text),
		base64.StdEncoding.EncodeToString([]byte(text)),
	}
}

// Mask replaces each secret in text with Hidden. Secrets that overlap are hidden together.
// Give it whole outputs, not chunks as they arrive, since a chunk may end within a secret.
func (m *Masker) Mask(text string) string {
	if m == nil || len(m.byStart) == 0 {
		return text
	}
	// Colour codes inside a secret would hide it from the search, but not from a reader.
	if strings.ContainsRune(text, ansi.ESC) {
		plain := ansi.Strip(text)
		if masked := m.hide(plain); masked != plain {
			return masked
		}
	}
	return m.hide(text)
}

func (m *Masker) hide(text string) string {
	var out strings.Builder
	done := 0 // text[:done] has been copied or hidden.
	for i := 0; i+minSecret <= len(text); i++ {
		for _, form := range m.byStart[text[i:i+minSecret]] {
			if !strings.HasPrefix(text[i:], form) {
				continue
			}
			if i >= done {
				out.WriteString(text[done:i])
				out.WriteString(Hidden)
			}
			done = max(done, i+len(form))
		}
	}
	return out.String() + text[done:]
}
