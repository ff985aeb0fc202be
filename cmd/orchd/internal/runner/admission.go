package runner

import (
	"slices"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
)

// admissionKeys are the keys of the pillar that hold the arguments of a policy.
var admissionKeys = []struct {
	key, policy, example string
	mistaken             []string
}{
	{"windows", "windows.open", `[{days: sat, from: "22:00", to: "04:00", zone: Europe/Berlin}]`,
		[]string{"windows", "window", "maintenance_windows", "maintenance_window"}},
	{"gates", "gates.open", "[{no_pods: app=backup}]", []string{"gates", "gate"}},
}

// checkAdmission finds what the compiler cannot: a mistyped key, which would let hosts start at any time,
// and the place in the pillar of a value that is no map. An orchestration that has no use for a key is not held up by it.
func (j *job) checkAdmission() error {
	var faults diag.List
	for _, k := range admissionKeys {
		if !j.orchestration.Admits(k.policy) {
			continue
		}
		for _, entry := range j.pillar.Data.Entries {
			items := entry.Value.Items
			if entry.Value.IsScalar() {
				items = []*document.Node{entry.Value}
			}
			if entry.Key == k.key {
				if i := slices.IndexFunc(items, func(item *document.Node) bool { return item.Type != document.Map }); i >= 0 {
					faults.AddHint(items[i].Pos, "write it as in "+k.example, "%s: expected a map, found %s", k.key, items[i].Describe())
				}
			} else if !entry.Value.IsScalar() && slices.Contains(k.mistaken, strings.ReplaceAll(strings.ToLower(entry.Key), "-", "_")) {
				faults.AddHint(entry.Pos, `did you mean "`+k.key+`"?`, "the pillar's %q would have no effect", entry.Key)
			}
		}
	}
	return faults.Err()
}
