package view

import (
	"strings"
	"testing"

	"orchd/engine/pillar"
)

func TestDiffsHideOldSecrets(t *testing.T) {
	mask := func(text string) string { return strings.ReplaceAll(text, "present", pillar.Hidden) }
	for _, c := range []struct {
		before, after string
		private       bool
		want          string
	}{
		{"a = 1\n# note\n", "a = 2\n", false, "-a = 1 -# note +a = 2"},
		{"a = 1\npin: former\n", "a = 2\npin: present\n", false, "-a = 1 -pin: ? +a = 2 +pin: ?"},
		{"former\n", "present\n", false, "-? +?"},
		{"password=former\n", "", false, "-?"},
		{"password=former\n", "password=plain\n", false, "-password=? +password=plain"},
		{"url = db://me:former@db\n", "url = db://db\n", false, "-url = ? +url = db://db"},
		{"former\n", "plain\n", true, "-? +plain"},
	} {
		lines := strings.Split(strings.TrimSpace(maskedDiff(c.before, c.after, c.private, mask)), "\n")
		if got := strings.ReplaceAll(strings.Join(lines[1:], " "), pillar.Hidden, "?"); got != c.want {
			t.Errorf("%q to %q: got %q, want %q", c.before, c.after, got, c.want)
		}
	}
}
