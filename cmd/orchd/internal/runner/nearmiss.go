package runner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/inventory"
)

// dateKey is the one key with a meaning whose value is no map or list.
const dateKey = "rollout_after"

// nearMisses warns of the pillar's keys that look like a slip for one with a meaning. They are no errors, since a pillar is free-form.
func nearMisses(pillar *document.Node) []string {
	warnings := slipsIn(pillar, "", "groups", "spec", dateKey, "windows", "gates", "kubeadm", "kubelet")
	warnings = append(warnings, slipsIn(pillar.Get("spec"), "spec.", inventory.SpecPackages, inventory.SpecFiles)...)
	groups := pillar.Get("groups")
	for _, name := range groups.Keys() {
		warnings = append(warnings, slipsIn(groups.Get(name).Get("spec"), "groups."+name+".spec.", inventory.SpecPackages, inventory.SpecFiles)...)
	}
	return warnings
}

func slipsIn(section *document.Node, path string, meant ...string) (warnings []string) {
	if section == nil {
		return nil
	}
	for _, entry := range section.Entries {
		for _, key := range meant {
			if entry.Key != key && entry.Value.IsScalar() == (key == dateKey) && resembles(strings.ToLower(entry.Key), key) {
				warnings = append(warnings, diag.Diagnostic{
					Pos: entry.Pos, Summary: fmt.Sprintf("the pillar's %q means nothing to orchd", path+entry.Key), Hint: fmt.Sprintf("did you mean %q?", key),
				}.String())
			}
		}
	}
	return warnings
}

// resembles is stricter than diag.Suggest, which would take "roles" for "files": one edit, or two in a long key or among the same letters.
func resembles(typed, key string) bool {
	letters := func(word string) []byte { return slices.Sorted(slices.Values([]byte(word))) }
	edits := levenshtein.Distance(typed, key, nil)
	return edits <= 1 || edits == 2 && (len(key) > 10 || slices.Equal(letters(typed), letters(key)))
}
