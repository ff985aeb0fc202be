package host

import (
	"strings"
	"testing"
)

func TestSwitchMinor(t *testing.T) {
	// Each @ is 33 before and 34 afterwards.
	for name, c := range map[string]struct{ path, text string }{
		"apt":           {"k.list", "deb [signed-by=/k.gpg] https://pkgs.k8s.io/core:/stable:/v1.@/deb/ /\n"},
		"a comment":     {"k.list", "# deb https://x/core:/stable:/v1.34/deb/ /\ndeb https://x/core:/stable:/v1.@/deb/ /"},
		"an older one":  {"k.list", "deb https://x/core:/stable:/v1.32/deb/ /\ndeb https://x/core:/stable:/v1.@/deb/ /\n"},
		"both there":    {"k.list", "deb https://x/core:/stable:/v1.33/deb/ /\ndeb https://x/core:/stable:/v1.34/deb/ /\n"},
		"mirrors":       {"k.list", "deb https://x/core/stable/v1.@/deb/ /\ndeb https://y/core%3A/stable%3A/v1.@/deb/ /\n"},
		"CRI-O":         {"k.list", "deb https://x/addons:/cri-o:/stable:/v1.33/deb/ /\n"},
		"deb822":        {"k.sources", "URIs: https://x/core:/stable:/v1.34/deb/\nEnabled: no\n\nURIs: https://x/core:/stable:/v1.@/deb/\n"},
		"rpm, with key": {"k.repo", "[k]\nbaseurl=https://x/core:/stable:/v1.@/rpm/\n\ngpgkey=https://x/core:/stable:/v1.@/rpm/key\nexclude=kubelet\n"},
		"rpm, disabled": {"k.repo", "[a]\nbaseurl=https://x/core:/stable:/v1.34/rpm/\nenabled=0\n[b]\nbaseurl=https://x/core:/stable:/v1.@/rpm/\n"},
	} {
		before, want := strings.ReplaceAll(c.text, "@", "33"), strings.ReplaceAll(c.text, "@", "34")
		switch got := switchMinor([]File{{Path: c.path, Content: before}}, 34); {
		case before == want && len(got) == 0:
		case before == want || len(got) != 1 || got[0].Content != want:
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
