package compile

import (
	"slices"
	"strings"
	"time"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/internal/expr"
	"orchd/engine/state"
)

const (
	keySteps   = "steps"
	keyInclude = "include"
	keyHook    = "hook"
)

// companions are the keys that go with only one kind of body.
var companions = map[string]string{"with": keyInclude, "required": keyHook}

// stepOnlyKeys are those that a step takes besides its body and its settings.
var stepOnlyKeys = []string{"when", keyID, keyOnChanges, keyForEach}

// A site is the place where steps stand. An include, a hook or a block is parsed anew at each of its sites.
type site struct {
	names  expr.Names
	blocks *document.Node
	ids    stepIDs
	// varying says that the steps are repeated, or that the settings which they inherit depend on the host.
	varying bool
}

// A stepSpec is a step as written, or the body of a state: one kind, or else a group of steps.
type stepSpec struct {
	pos diag.Pos
	// These are nil where they are not set.
	when, forEach *expr.Template
	id            string
	onChanges     []string
	// settings fills a stepSettings.
	settings *form
	// perHost says that more than when depends on the host.
	perHost bool

	kind *state.Kind
	args *form

	steps   []*stepSpec
	include *include
	hook    *hook
	block   bool
}

type stepSettings struct {
	Name     string        `yaml:"name"`
	Optional bool          `yaml:"optional"`
	Creates  string        `yaml:"creates"`
	Unless   *script       `yaml:"unless"`
	OnlyIf   *script       `yaml:"onlyif"`
	Timeout  time.Duration `yaml:"timeout"`
	Retry    *retry        `yaml:"retry"`
}

func (p *parser) steps(node *document.Node, at site) []*stepSpec {
	var steps []*stepSpec
	for _, item := range listed(node) {
		if !p.roomForStep() {
			break
		}
		if item.Type == document.Map {
			steps = append(steps, p.step(item, at, false))
			continue
		}
		hint := ""
		if p.kind(item.Text) != nil {
			hint = "add a colon after " + item.Text
		}
		p.faults.AddHint(item.Pos, hint, "a step must be a map with a kind, not %s", item.Describe())
	}
	return steps
}

// step parses a step or, with ofState, the part of a state that is like one.
func (p *parser) step(node *document.Node, at site, ofState bool) *stepSpec {
	s := &stepSpec{pos: node.Pos}
	settingKeys, bodyKeys, otherKeys := keysOf(stepSettings{}), []string{keyInclude, keyHook}, stepOnlyKeys
	if ofState {
		settingKeys = slices.DeleteFunc(settingKeys, func(key string) bool { return key == "optional" })
		bodyKeys, otherKeys = append(bodyKeys, keySteps), stateKeys
	} else {
		if s.forEach = p.forEach(node.Get(keyForEach), at.names); s.forEach != nil {
			at.names.Item, at.varying = true, true
		}
		s.when, s.onChanges = p.condition(node.Get("when"), at.names), p.onChanges(node, at.ids)
	}
	before := p.perHostCount
	s.settings = p.form(pick(node, settingKeys...), at.names, new(stepSettings))
	at.varying = at.varying || s.settings.PerHost

	switch body := p.body(node, bodyKeys, slices.Concat(settingKeys, otherKeys)); body.Key {
	case "":
	case keySteps:
		if s.steps = p.steps(body.Value, at); len(listed(body.Value)) == 0 {
			p.faults.Add(body.Pos, "steps is empty")
		}
	case keyInclude:
		s.include, s.steps = p.include(node, at)
	case keyHook:
		s.hook, s.steps = p.hook(node, at)
	case keyBlock:
		s.block, s.steps = true, spliced(p, node, at.blocks, func(list *document.Node) []*stepSpec { return p.steps(list, at) })
	default:
		s.kind = p.kind(body.Key)
		s.args = p.arguments(body, at.names, s.kind.New())
		p.checkLock(s.kind, body.Pos)
		if s.kind.Scope == state.Targeted && !at.names.Host {
			p.faults.AddHint(body.Pos, hintTarget, "%s needs a target", body.Key)
		}
	}
	if !ofState {
		s.id = p.declareID(node, at.ids)
	}
	s.perHost = at.varying || p.perHostCount > before
	return s
}

// body checks the keys of a step or state, and returns the one entry that says what it does.
func (p *parser) body(node *document.Node, bodyKeys, otherKeys []string) document.Entry {
	var body document.Entry
	mistyped := false
	for _, entry := range node.Entries {
		owner, isCompanion := companions[entry.Key]
		switch {
		case slices.Contains(otherKeys, entry.Key), isCompanion && node.Get(owner) != nil:
		case p.kind(entry.Key) == nil && !slices.Contains(bodyKeys, entry.Key) && entry.Key != keyBlock:
			mistyped = true
			p.unknownKey(entry, node, slices.Concat(bodyKeys, otherKeys, []string{keyBlock}))
		case body.Key != "":
			p.faults.AddHint(entry.Pos, "make each an item of steps", "%s cannot stand beside %s", entry.Key, body.Key)
		default:
			body = entry
		}
	}
	if body.Key == "" && !mistyped {
		p.faults.Add(node.Pos, "nothing to do here: expected a kind such as cmd.run, or one of %s", strings.Join(bodyKeys, ", "))
	}
	return body
}

func (p *parser) unknownKey(entry document.Entry, holder *document.Node, known []string) {
	for companion, owner := range companions {
		if holder.Get(owner) != nil {
			known = append(known, companion)
		}
	}
	for _, kind := range p.catalog.Kinds {
		known = append(known, kind.Name)
		if holder.Get(kind.Name) != nil && slices.Contains(keysOf(kind.New()), entry.Key) {
			p.faults.AddHint(entry.Pos, "indent it under "+kind.Name, "%q is an argument of %s", entry.Key, kind.Name)
			return
		}
	}
	switch hint := diag.Suggest(entry.Key, known); {
	case slices.Contains(stateKeys, entry.Key):
		p.faults.Add(entry.Pos, "%s belongs on a state, not on a step", entry.Key)
	case slices.Contains(stepOnlyKeys, entry.Key):
		p.faults.AddHint(entry.Pos, "make the state's body an item of steps", "%s belongs on a step, not on a state", entry.Key)
	case strings.Contains(entry.Key, "."):
		p.faults.AddHint(entry.Pos, hint, "unknown kind %q", entry.Key)
	default:
		p.faults.AddHint(entry.Pos, hint, "unknown key %q", entry.Key)
	}
}

func (p *parser) kind(name string) *state.Kind {
	for i := range p.catalog.Kinds {
		if p.catalog.Kinds[i].Name == name {
			return &p.catalog.Kinds[i]
		}
	}
	return nil
}

// hollow reports whether the step is made only of hooks that nobody has configured.
func (s *stepSpec) hollow() bool {
	if s.kind != nil || s.hook != nil && s.hook.required != nil {
		return false
	}
	return !slices.ContainsFunc(s.steps, func(inner *stepSpec) bool { return !inner.hollow() })
}
