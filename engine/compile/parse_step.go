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

// A site is the place where steps stand. An include or a hook is parsed anew at each of its sites.
type site struct {
	names expr.Names
	// varying says that the settings which the steps inherit depend on the host.
	varying bool
}

// A stepSpec is a step as written, or the body of a state: one kind, or else a group of steps.
type stepSpec struct {
	pos  diag.Pos
	when *expr.Template
	// settings fills a stepSettings.
	settings *form
	// perHost says that more than when depends on the host.
	perHost bool

	kind *state.Kind
	args *form

	steps   []*stepSpec
	include *include
	hook    *hook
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
	p.stepCount++
	s := &stepSpec{pos: node.Pos}
	settingKeys, bodyKeys, otherKeys := keysOf(stepSettings{}), []string{keyInclude, keyHook}, []string{"when"}
	if ofState {
		settingKeys = slices.DeleteFunc(settingKeys, func(key string) bool { return key == "optional" })
		bodyKeys, otherKeys = append(bodyKeys, keySteps), stateKeys
	} else {
		s.when = p.condition(node.Get("when"), at.names)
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
	default:
		s.kind = p.kind(body.Key)
		s.args = p.arguments(body, at.names, s.kind.New())
		p.checkUnlocked(s.kind, body.Pos)
		if s.kind.Scope == state.Targeted && !at.names.Host {
			p.faults.AddHint(body.Pos, hintTarget, "%s needs a target", body.Key)
		}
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
		case p.kind(entry.Key) == nil && !slices.Contains(bodyKeys, entry.Key):
			mistyped = true
			p.unknownKey(entry, node, slices.Concat(bodyKeys, otherKeys))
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
