package discover

import (
	"slices"
	"strings"
	"time"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/inventory"
	"orchd/engine/state"
)

const rolloutKey = "rollout_after"

// Wanted is what the pillar asks of the hosts, by the name of their group.
type Wanted map[string]Goal

// A Goal is what the pillar asks of one group.
type Goal struct {
	// Digests is empty where there is no spec.
	Digests map[string]string
	// pins are the packages that the spec gives a version, or removes.
	pins  []string
	files map[string]specFile
	// rollouts holds the cluster's rollout_after and the group's, in order of time.
	rollouts []time.Time
}

// ParseWanted reads the pillar's specs and dates. The kinds that will apply a spec judge it.
func ParseWanted(pillar *document.Node, groups []inventory.Group, catalog *state.Catalog) (Wanted, diag.List) {
	rollout, faults := parseRollout(pillar)
	if spec := pillar.Get("spec"); !spec.IsNull() && spec.Type != document.Map {
		faults.Add(spec.Pos, "spec: expected a map, found %s", spec.Describe())
	}
	wanted := Wanted{}
	for _, group := range groups {
		spec := group.EffectiveSpec(pillar)
		faults.Append(checkPart(spec, inventory.SpecPackages, catalog))
		faults.Append(checkPart(spec, inventory.SpecFiles, catalog))
		rollouts := slices.DeleteFunc([]time.Time{rollout, group.RolloutAfter}, time.Time.IsZero)
		slices.SortFunc(rollouts, time.Time.Compare)
		wanted[group.Name] = Goal{Digests: inventory.SpecDigests(spec), pins: pins(spec), files: specFiles(spec), rollouts: rollouts}
	}
	return wanted, faults
}

func parseRollout(pillar *document.Node) (rollout time.Time, faults diag.List) {
	for _, entry := range pillar.Entries {
		switch key := strings.ToLower(entry.Key); {
		case entry.Key == rolloutKey:
			faults.Append(prefixed(rolloutKey, document.Decode(entry.Value, &rollout)))
		case key == rolloutKey, key == "rollout-after", key == "rolloutafter":
			faults.AddHint(entry.Pos, `did you mean "`+rolloutKey+`"?`, "the pillar's %q would have no effect", entry.Key)
		}
	}
	return rollout, faults
}

// checkPart gives each entry of spec[part] by itself to the kind that applies it, so that a fault has a position.
func checkPart(spec *document.Node, part string, catalog *state.Catalog) (faults diag.List) {
	section := spec.Get(part)
	if section != nil && section.Type != document.Map {
		example := map[string]string{inventory.SpecPackages: `{chrony: "4.3-2", jq: ""}`, inventory.SpecFiles: "{/etc/motd: {content: hello}}"}
		faults.AddHint(section.Pos, "write it as in "+example[part], "spec.%s: expected a map, found %s", part, section.Describe())
	}
	if section == nil {
		return nil
	}
	judge := catalog.Kinds[slices.IndexFunc(catalog.Kinds, func(k state.Kind) bool { return k.SpecArguments[part] != "" })]
	for _, entry := range section.Entries {
		step := judge.New()
		found := document.Decode(mapOf(document.Entry{Key: judge.SpecArguments[part], Value: mapOf(entry)}), step)
		if validator, ok := step.(state.Validator); ok && found == nil {
			if err := validator.Validate(); err != nil {
				found.Add(entry.Pos, "%v", err)
			}
		}
		faults.Append(prefixed("spec."+part, found))
	}
	return faults
}

func mapOf(entry document.Entry) *document.Node {
	return &document.Node{Type: document.Map, Entries: []document.Entry{entry}}
}

// prefixed names the key in each fault, since data from the config API has no position.
func prefixed(key string, faults diag.List) diag.List {
	for i := range faults {
		faults[i].Summary = key + ": " + faults[i].Summary
	}
	return faults
}

func pins(spec *document.Node) []string {
	packages := spec.Get(inventory.SpecPackages)
	return slices.DeleteFunc(packages.Keys(), func(name string) bool {
		return inventory.PackageVersion(packages.Get(name)) == "" && !inventory.IsAbsent(packages.Get(name))
	})
}

// commonPins returns the pins that every group has.
func (w Wanted) commonPins() (common []string) {
	groups := map[string]int{}
	for _, goal := range w {
		for _, name := range goal.pins {
			if groups[name]++; groups[name] == len(w) {
				common = append(common, name)
			}
		}
	}
	return common
}

// rolloutsAt returns the latest rollout that has come, and the first that has not. Either may be zero.
func (g Goal) rolloutsAt(now time.Time) (come, next time.Time) {
	for _, rollout := range g.rollouts {
		if rollout.After(now) {
			return come, rollout
		}
		come = rollout
	}
	return come, next
}
