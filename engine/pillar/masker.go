package pillar

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"orchd/engine/document"
)

// minSecret is the length of the shortest text that is hidden in output. Hiding every "1" or
// "on" would garble it, and the gaps would give the value away.
const minSecret = 4

// A Masker hides secrets in text. It is safe for concurrent use, and a nil one hides nothing.
type Masker struct {
	// byStart holds the forms of the secrets, sorted, by their first minSecret bytes.
	byStart map[string][]string
}

func newMasker(secrets []string) *Masker {
	m := &Masker{byStart: map[string][]string{}}
	for _, secret := range secrets {
		m.add(secret)
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); line != secret {
				m.add(line)
			}
		}
	}
	for start, found := range m.byStart {
		slices.Sort(found)
		m.byStart[start] = slices.Compact(found)
	}
	return m
}

func (m *Masker) add(secret string) {
	trimmed := strings.TrimSpace(secret)
	if _, err := document.ParseBool(trimmed); err == nil || len(trimmed) < minSecret {
		return
	}
	for _, form := range forms(secret) {
		if len(form) >= minSecret {
			m.byStart[form[:minSecret]] = append(m.byStart[form[:minSecret]], form)
		}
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

// A span is text[from:to].
type span struct{ from, to int }

func (m *Masker) hide(text string) string {
	found := m.find(text)
	for _, d := range decodings {
		if !strings.ContainsAny(text, d.marks) {
			continue
		}
		decoded, origins := d.apply(text)
		for _, s := range m.find(decoded) {
			found = append(found, span{origins[s.from].from, origins[s.to-1].to})
		}
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0 // text[:done] has been copied or hidden.
	for _, s := range found {
		if s.from >= done {
			out.WriteString(text[done:s.from])
			out.WriteString(Hidden)
		}
		done = max(done, s.to)
	}
	return out.String() + text[done:]
}

func (m *Masker) find(text string) (found []span) {
	for i := 0; i+minSecret <= len(text); i++ {
		if n := longestPrefix(m.byStart[text[i:i+minSecret]], text[i:]); n > 0 {
			found = append(found, span{i, i + n})
		}
	}
	return found
}

// longestPrefix returns the length of the longest of the sorted forms that text begins with, or 0.
func longestPrefix(sorted []string, text string) int {
	for {
		i, equal := slices.BinarySearch(sorted, text)
		if equal {
			return len(text)
		}
		if i == 0 {
			return 0
		}
		// Any form that text begins with also begins the one that sorts just before text.
		before, shared := sorted[i-1], 0
		for shared < len(before) && before[shared] == text[shared] {
			shared++
		}
		sorted, text = sorted[:i], text[:shared]
	}
}
