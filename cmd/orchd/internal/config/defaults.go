package config

import (
	"slices"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
)

// Defaults holds values for parameters, by orchestration. Whether they fit is known only once that is loaded.
type Defaults []OrchestrationDefaults

// OrchestrationDefaults are those of one orchestration.
type OrchestrationDefaults struct {
	// Key is the orchestration's name, or that of its file.
	Key    string
	Pos    diag.Pos
	Params []ParamDefault
}

// A ParamDefault has its value as it would be typed on the command line.
type ParamDefault struct {
	Name, Value string
	Pos         diag.Pos
}

// Name is the key without its extension.
func (d OrchestrationDefaults) Name() string {
	return strings.TrimSuffix(strings.TrimSuffix(d.Key, ".yaml"), ".yml")
}

// UnmarshalNode keeps the positions, for the faults that are found later.
func (d *Defaults) UnmarshalNode(n *document.Node) (faults diag.List) {
	const hint = "write it as in defaults: {update: {batch: 2}}"
	if !n.IsNull() && n.Type != document.Map {
		faults.AddHint(n.Pos, hint, "defaults: expected a map, found %s", n.Describe())
	}
	for _, entry := range n.Entries {
		section := OrchestrationDefaults{Key: entry.Key, Pos: entry.Pos}
		switch {
		case !entry.Value.IsNull() && entry.Value.Type != document.Map:
			faults.AddHint(entry.Value.Pos, hint, "defaults.%s: expected a map of parameters, found %s", entry.Key, entry.Value.Describe())
		case strings.Contains(entry.Key, "/"):
			faults.AddHint(entry.Pos, "leave the folder out", "defaults: %q is a path, not the name of an orchestration", entry.Key)
		case slices.ContainsFunc(*d, func(other OrchestrationDefaults) bool { return other.Name() == section.Name() }):
			faults.Add(entry.Pos, "defaults: %s is given twice", section.Name())
		}
		for _, param := range entry.Value.Entries {
			if param.Value.IsNull() {
				continue
			}
			value, ok := asArgument(param.Value)
			if !ok {
				faults.Add(param.Value.Pos, "%s: expected a single value, or a list of values without commas", param.Key)
			}
			section.Params = append(section.Params, ParamDefault{Name: param.Key, Value: value, Pos: param.Pos})
		}
		*d = append(*d, section)
	}
	return faults
}

func asArgument(n *document.Node) (text string, ok bool) {
	if n.IsScalar() {
		return n.Text, true
	}
	var words []string
	for _, item := range n.Items {
		if !item.IsScalar() || strings.Contains(item.Text, ",") {
			return "", false
		}
		words = append(words, item.Text)
	}
	return strings.Join(words, ","), n.Type != document.Map
}
