// Package promise holds orchd to its last release. Tests list what the code offers now, and
// Keep compares that with the release's listing in testdata/promise.
package promise

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var record = flag.Bool("record-promise", false, "write the listings in testdata/promise, as for a release")

// A Listing maps the name of each thing that users may rely on to its shape, such as a signature.
type Listing map[string]string

const demands = " demands "

// Demand lists something that the users of owner must supply: an interface's method, or a required
// parameter. The rule for a demand is the reverse of the rest: it may go, but no new one may come.
func (l Listing) Demand(owner, what string) { l[owner+demands+what] = "" }

// Broken describes each way in which now breaks the released listing.
func Broken(released, now Listing) (breaks []string) {
	for name, was := range released {
		is, exists := now[name]
		switch {
		case strings.Contains(name, demands):
		case !exists:
			breaks = append(breaks, name+" is gone")
		case is != was:
			breaks = append(breaks, fmt.Sprintf("%s was %q, and is now %q", name, was, is))
		}
	}
	for name := range now {
		owner, what, isDemand := strings.Cut(name, demands)
		_, ownerReleased := released[owner]
		if _, known := released[name]; isDemand && ownerReleased && !known {
			breaks = append(breaks, owner+" now demands "+what)
		}
	}
	slices.Sort(breaks)
	return breaks
}

// Keep fails the test for each way in which now breaks the listing in the named file.
func Keep(t *testing.T, file string, now Listing) {
	t.Helper()
	report(t, Broken(load(t, file, now), now))
}

func report(t *testing.T, breaks []string) {
	t.Helper()
	if len(breaks) > 0 {
		t.Errorf("this breaks users of the last release (see docs/testing.md):\n%s", strings.Join(breaks, "\n"))
	}
}

// load reads a released listing. With -record-promise it first writes now in its place.
func load(t *testing.T, file string, now Listing) Listing {
	t.Helper()
	path := filepath.Join(projectRoot(t), "testdata", "promise", file)
	if *record {
		if err := os.WriteFile(path, []byte(now.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	released := parse(string(text))
	if len(released) == 0 {
		t.Fatalf("%s lists nothing", path)
	}
	return released
}

// String is the listing's file: a line for each name, with a tab before its shape.
func (l Listing) String() string {
	var text strings.Builder
	text.WriteString("# What the last release offers. Only a release rewrites this, with `make promise`.\n")
	for _, name := range slices.Sorted(maps.Keys(l)) {
		fmt.Fprintln(&text, strings.TrimSuffix(name+"\t"+l[name], "\t"))
	}
	return text.String()
}

func parse(text string) Listing {
	listing := Listing{}
	for line := range strings.Lines(text) {
		if name, shape, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t"); name != "" && name[0] != '#' {
			listing[name] = shape
		}
	}
	return listing
}

func projectRoot(t *testing.T) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("no go.mod above the working folder (%v)", err)
	return ""
}
