package reference

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedCode  = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	localLink   = regexp.MustCompile(`\]\(([^():#\s]*)(?:#([^()\s]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(top + "/docs/*.md")
	if len(pages) == 0 {
		t.Fatal("no page was found")
	}
	for _, page := range append(pages, top+"/README.md", top+"/examples/README.md") {
		for _, link := range localLink.FindAllStringSubmatch(prose(t, page), -1) {
			path, anchor := page, link[2]
			if link[1] != "" {
				path = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s: %v", filepath.Base(page), err)
			} else if anchor != "" && !slices.Contains(anchors(prose(t, path)), anchor) {
				t.Errorf("%s: %s has no heading #%s", filepath.Base(page), filepath.Base(path), anchor)
			}
		}
	}
}

func prose(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return fencedCode.ReplaceAllString(string(text), "")
}

func anchors(page string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}
