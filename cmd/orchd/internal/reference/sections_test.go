package reference

import (
	"slices"
	"strings"
	"testing"

	"orchd/states"
)

func TestEachKindIsOnceOnItsSideOfThePage(t *testing.T) {
	catalog := states.Catalog(nil)
	users, parts, _ := strings.Cut(string(kindsPage(catalog)), "\n## Kinds that are parts of the built-ins\n")
	for _, name := range forUsers {
		if !strings.Contains(users, "\n### "+name+"\n") {
			t.Errorf("%s is not among the kinds for users", name)
		}
	}
	for _, e := range slices.Concat(kindEntries(catalog), policyEntries(catalog)) {
		if n := strings.Count(users+parts, "\n### "+e.name+"\n"); n != 1 {
			t.Errorf("%s is on the page %d times", e.name, n)
		}
	}
}
