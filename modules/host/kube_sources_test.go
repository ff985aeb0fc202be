package host

import (
	"strings"
	"testing"

	"orchd/modules/host/hosttest"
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

func TestOffersAreReadFromTheNextMinorWithoutSwitchingToIt(t *testing.T) {
	const source, offers = "https://x/core:/stable:/v1.33/\n", `grep -q v1.34 tmp.*/sources/1.* || exit 0; for name in kubelet kubectl; do `
	for _, c := range []struct{ release, path, program, line string }{
		{debian, "/etc/apt/sources.list.d/k.list", "apt-cache", `echo "   $name | 1.34.3-1.1 | https://x Packages"`},
		{rhel, "/etc/yum.repos.d/k.repo", "dnf", `echo "offer=$name 1.34.3-150500.1.1"`},
		{suse, "/etc/zypp/repos.d/k.repo", "zypper", `echo "vl | $name | package | 1.34.3-150500.1.1 | x86_64 | k"`},
	} {
		t.Run(c.program, func(t *testing.T) {
			h := hosttest.New(t)
			h.Write("/etc/os-release", c.release)
			h.Write(c.path, source)
			h.Fake("apt-get", "")
			h.Fake(c.program, offers+c.line+"; done")
			if err := newKubelet.CheckOffered(t.Context(), h); err != nil {
				t.Error(err)
			}
			err := KubeRelease{Version: "1.34.9", Names: newKubelet.Names}.CheckOffered(t.Context(), h)
			if err == nil || !strings.Contains(err.Error(), "do not offer kubelet, kubectl 1.34.9; they have 1.34.3-1") {
				t.Errorf("got %v", err)
			}
			if got := h.Read(c.path); got != source {
				t.Errorf("a look changed the source to %q", got)
			}
			if paths, err := newKubelet.SwitchSources(t.Context(), h); err != nil || len(paths) != 1 || !strings.Contains(h.Read(c.path), "v1.34") {
				t.Errorf("switched %v, %v", paths, err)
			}
		})
	}
}
