package compile

import (
	"slices"
	"time"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/internal/expr"
	"orchd/engine/inventory"
	"orchd/engine/state"
)

var (
	requisiteKeys = []string{"require", "onchanges", "onfail", "after"}
	// targetedKeys mean nothing without a target.
	targetedKeys = []string{
		"batch", "max_batch", "canary", "max_failures", "interval", "allow_empty", "allow_down", "partition", "admit", "leave_out", "cleanup",
		"recover", "pause_after",
	}
	stateKeys = slices.Concat([]string{"target", "precheck", "order", "when", "optional"}, requisiteKeys, targetedKeys)
)

// A stateSpec is a state as written. Its templates are nil where it does not set them.
type stateSpec struct {
	name       string
	precheck   bool
	order      string
	requisites []requisite
	// A state with forEach has only inner states.
	forEach *expr.Template
	inner   []*stateSpec

	target, when, leaveOut, partition *expr.Template
	// settings fills a stateSettings, and window a windowSettings.
	settings, window *form
	batchPos         diag.Pos
	admit            []policySpec
	body             *stepSpec
	cleanup, recover []*stepSpec
}

type stateSettings struct {
	Optional    bool          `yaml:"optional"`
	MaxFailures count         `yaml:"max_failures"`
	Interval    time.Duration `yaml:"interval"`
	AllowEmpty  bool          `yaml:"allow_empty"`
	AllowDown   bool          `yaml:"allow_down"`
}

type windowSettings struct {
	Batch      *inventory.Batch `yaml:"batch"`
	MaxBatch   *ceiling         `yaml:"max_batch"`
	Canary     canary           `yaml:"canary"`
	PauseAfter []string         `yaml:"pause_after" enum:"canary,partition"`
}

type policySpec struct {
	kind *state.PolicyKind
	args *form
}

func (p *parser) state(entry document.Entry) *stateSpec {
	s, node := &stateSpec{name: entry.Key}, entry.Value
	if node.Type != document.Map {
		p.faults.Add(entry.Pos, "state %q must be a map with a kind or steps, not %s", s.name, node.Describe())
		return s
	}
	if node.Get(keyStates) != nil {
		p.innerStates(s, node)
		return s
	}
	p.setting(node, "precheck", &s.precheck)
	var order orderSetting
	p.faults.Append(document.Decode(p.constant(pick(node, "order"), "order"), &order))
	if s.order = order.Order; s.order != "" && s.precheck {
		p.faults.Add(node.Get("order").Pos, "a pre-check has no order: it comes before all else")
	}
	s.requisites = p.requisites(node)

	at := p.site()
	if target := node.Get("target"); target != nil {
		s.target = p.target(target)
	}
	// A mistyped target is one fault, not one for each key that needs it.
	if at.names.Host = s.target != nil || hasNearMiss(node, "target"); !at.names.Host {
		for _, needless := range pick(node, targetedKeys...).Entries {
			p.faults.AddHint(needless.Pos, hintTarget, "%s needs a target", needless.Key)
		}
	}
	s.when = p.condition(node.Get("when"), at.names)
	s.leaveOut = p.bare(node.Get("leave_out"), at.names)
	s.partition = p.bare(node.Get("partition"), at.names)
	s.settings = p.form(pick(node, keysOf(stateSettings{})...), p.names, new(stateSettings))
	s.window = p.form(pick(node, keysOf(windowSettings{})...), at.names, new(windowSettings))
	if batch := node.Get("batch"); batch != nil {
		s.batchPos = batch.Pos
	}
	s.admit = p.policies(node.Get("admit"))
	s.body = p.step(node, at, true)
	s.cleanup = p.steps(node.Get("cleanup"), at)
	at.ids = stepIDs{}
	s.recover = p.steps(node.Get("recover"), at)
	return s
}

const hintTarget = "add one to the state, such as target: G@roles:worker"

func hasNearMiss(node *document.Node, key string) bool {
	return slices.ContainsFunc(node.Keys(), func(given string) bool { return diag.Suggest(given, []string{key}) != "" })
}

func (p *parser) target(node *document.Node) *expr.Template {
	template := p.note(p.expressions.Parse(node, p.names))
	switch skeleton := template.Skeleton; {
	case skeleton.IsScalar():
		if _, err := inventory.ParseTarget(skeleton.Text); err != nil {
			p.faults.Add(node.Pos, "target: %v", err)
		}
	case skeleton.IsNull() || skeleton.Type == document.Map:
		p.faults.Add(node.Pos, "target must be a matcher or a list of hosts, not %s", node.Describe())
	}
	return template
}

func (p *parser) policies(list *document.Node) (all []policySpec) {
	for _, item := range listed(list) {
		switch {
		case !p.roomForStep():
			return all
		case len(item.Entries) == 1 && item.Get(keyBlock) != nil:
			all = append(all, spliced(p, item, p.blocks, p.policies)...)
		default:
			all = append(all, p.policy(item))
		}
	}
	return all
}

// policy parses `name` or `{name: arguments}`.
func (p *parser) policy(node *document.Node) policySpec {
	entry := document.Entry{Key: node.Text, Pos: node.Pos, Value: &document.Node{Type: document.Null, Pos: node.Pos}}
	if len(node.Entries) == 1 {
		entry = node.Entries[0]
	} else if !node.IsScalar() {
		p.faults.Add(node.Pos, "each item of admit must be one policy: its name, or {name: arguments}")
		return policySpec{}
	}
	var names []string
	for i := range p.catalog.Policies {
		kind := &p.catalog.Policies[i]
		if kind.Name == entry.Key {
			return policySpec{kind, p.arguments(entry, p.names, kind.New())}
		}
		names = append(names, kind.Name)
	}
	p.faults.AddHint(entry.Pos, suggestOrList(entry.Key, names, "policies"), "unknown policy %q", entry.Key)
	return policySpec{}
}
