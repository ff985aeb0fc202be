package runner

import (
	"slices"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/pillar"
	"orchd/engine/state"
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
func (j *job) checkAdmission(admits func(policy string) bool) error {
	var faults diag.List
	for _, k := range admissionKeys {
		if !admits(k.policy) {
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

// isFit reports whether the keys with a meaning would pass in a roll.
func isFit(snapshot *pillar.Snapshot, catalog *state.Catalog) bool {
	j := &job{pillar: snapshot}
	if j.parsePillar(catalog) != nil || j.checkAdmission(func(string) bool { return true }) != nil {
		return false
	}
	for _, k := range admissionKeys {
		kind := catalog.Policies[slices.IndexFunc(catalog.Policies, func(p state.PolicyKind) bool { return p.Name == k.policy })]
		policy := kind.New()
		arguments := &document.Node{Type: document.Map, Entries: []document.Entry{{Key: k.key, Value: snapshot.Data.Get(k.key)}}}
		if arguments.Get(k.key).IsNull() {
			continue
		}
		if document.Decode(arguments, policy) != nil {
			return false
		}
		if validator, ok := policy.(state.Validator); ok && validator.Validate() != nil {
			return false
		}
	}
	return true
}
