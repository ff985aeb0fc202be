package compile

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"orchd/engine/document"
)

// A Grammar lists the keys that the parser takes at each place, for schemas. Kinds come besides.
type Grammar struct{ File, Param, State, Step []document.Field }

// Keys returns the grammar. A key whose value has a structure of the language's own is of type *document.Node.
func Keys() Grammar {
	step := slices.Concat(keysOf(stepSettings{}), []string{keyInclude, keyHook, keyBlock}, slices.Sorted(maps.Keys(companions)))
	return Grammar{
		File:  fieldsOf(fileKeys),
		Param: explain(document.Fields(paramDeclaration{}), paramMeanings),
		State: fieldsOf(slices.Concat(stateKeys, step, []string{keySteps, keyStates, keyForEach})),
		Step:  explain(fieldsOf(slices.Concat(step, stepOnlyKeys)), stepMeanings),
	}
}

// plainKeys gives the types of the keys that the parser reads one by one.
type plainKeys struct {
	Description string     `yaml:"description"`
	Discover    discovery  `yaml:"discover"`
	Emergency   bool       `yaml:"emergency"`
	MaxDown     downLimit  `yaml:"max_down"`
	Confirm     string     `yaml:"confirm"`
	Target      []string   `yaml:"target"`
	Precheck    bool       `yaml:"precheck"`
	When        string     `yaml:"when"`
	Partition   string     `yaml:"partition"`
	LeaveOut    string     `yaml:"leave_out"`
	Require     []string   `yaml:"require"`
	OnChanges   []string   `yaml:"onchanges"`
	OnFail      []string   `yaml:"onfail"`
	After       []string   `yaml:"after"`
	Include     string     `yaml:"include"`
	Hook        string     `yaml:"hook"`
	Required    bool       `yaml:"required"`
	Final       finalNames `yaml:"final"`
	Extends     string     `yaml:"extends"`
	Block       string     `yaml:"block"`
	ID          string     `yaml:"id"`
}

func fieldsOf(keys []string) (fields []document.Field) {
	typed := slices.Concat(document.Fields(plainKeys{}), document.Fields(lockSetting{}), document.Fields(orderSetting{}),
		document.Fields(stateSettings{}), document.Fields(windowSettings{}), document.Fields(stepSettings{}))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		field := document.Field{Name: key, Type: reflect.TypeFor[*document.Node]()}
		if i := slices.IndexFunc(typed, func(f document.Field) bool { return f.Name == key }); i >= 0 {
			field = typed[i]
		}
		fields = append(fields, field)
	}
	return explain(fields, meanings)
}

func explain(fields []document.Field, meanings map[string]string) []document.Field {
	fields = slices.Clone(fields)
	for i, field := range fields {
		fields[i].Doc = cmp.Or(meanings[field.Name], field.Doc)
	}
	return fields
}

var paramMeanings = map[string]string{
	"type":        "What it takes; by default what its default is, else string.",
	"default":     "Its value where none is given.",
	"required":    "A value must be given.",
	"description": "What it is for, as --help and completion show it.",
	"enum":        "The only values that it takes.",
	"pattern":     "A regular expression that the whole value must match. The description should give an example.",
	"of":          "What the items of a list must name.",
	"also":        "Words that pass for a host or a group, such as none.",
}

// stepMeanings is for the keys that mean something else on a state.
var stepMeanings = map[string]string{
	"onchanges": "Run only if one of the earlier steps with these ids changed something on this host.",
}

var meanings = map[string]string{
	"extends":     "A built-in, or a file, whose parameters, variables, blocks and states this one inherits. Here ~ drops one.",
	"final":       "The variables and blocks that a file which extends this one may not replace.",
	"blocks":      "Named lists of steps or of policies, which `block: NAME` splices in.",
	"description": "One line for people.",
	"params":      "The parameters, which are given as name=value.",
	"let":         "Variables, seen as vars.NAME; each sees those above it, and may use host.",
	"discover":    "What to find out about the hosts beyond the usual.",
	"emergency":   "Neither a missing pillar nor an unfinished run holds this run up.",
	"lock":        "What keeps other runs out: cluster (the default), local while the API is down, or none for a run that disrupts no node.",
	"max_down":    "How many hosts may be down and left out, as a count or a percent.",
	"confirm":     "A question that needs an answer or --yes, even off a terminal.",
	"states":      "The states by name. Those with no path of requisites between them run at the same time; within a state, in order.",
	"steps":       "Steps that run in order. At the top of a file, they are what an include takes.",

	"target":       "A matcher such as G@roles:worker, or a list of hosts. Without one the state runs once.",
	"precheck":     "Every other state requires this one, and its failure refuses the run.",
	"order":        "first: run just before the run's first work. last: run when the others have ended, however they did.",
	"require":      "Run once all of these states have succeeded.",
	"onchanges":    "Run if one of these states changed something.",
	"onfail":       "Run if one of these states failed.",
	"after":        "Run once these states have ended, however they did.",
	"batch":        "How many hosts at a time, as a count or a percent; by default all.",
	"max_batch":    "A ceiling on any batch; that of batch: auto is by default 20%, and at least 2.",
	"canary":       "So many hosts, or with true one, must succeed alone first.",
	"max_failures": "How many hosts may fail before no other starts; by default 0.",
	"interval":     "The pause before a slot is used again.",
	"allow_empty":  "A target that matches no host is no error.",
	"allow_down":   "Take hosts as they are, down or not.",
	"partition":    "An expression such as host.group. Partitions roll one after another.",
	"admit":        "Policies that decide during the run which waiting host may start.",
	"leave_out":    "An expression. Text that is not empty is the reason to leave the host out.",
	"recover":      "Steps that put a host right when its steps have failed after one that disrupts had begun.",
	"pause_after":  "Pause the run when the partition's canaries, or all its hosts, are through.",
	"cleanup":      "Steps that run on each host that was started, however it ends.",

	"name":     "What the step is called in output.",
	"when":     "An expression. Where it is false, this is left out of the plan.",
	"optional": "A failure is listed and stops nothing.",
	"creates":  "Skip if this path exists.",
	"unless":   "Skip if this script succeeds.",
	"onlyif":   "Skip if this script fails.",
	"timeout":  "Bounds each attempt, or on a state with steps all of them.",
	"retry":    "How often to try. The attempts count the first.",
	"include":  "A file, or a built-in, whose steps stand here.",
	"with":     "The parameters of the included file.",
	"hook":     "The steps that the config lists under this name stand here.",
	"block":    "The list of this name under blocks stands here.",
	"id":       "What the onchanges of a later step calls this one.",
	"for_each": "A list. The step, or the inner states, are repeated for each of its items, which expressions see as item.",
	"required": "It is an error if the config lacks the hook.",
}
