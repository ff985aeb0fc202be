package compile

import (
	"cmp"
	"slices"
	"time"

	"orchd/engine/internal/expr"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// inherited is what a group hands down to its steps.
type inherited struct {
	prefix   string
	optional bool
	timeout  time.Duration
	retry    *retry
}

func (c *compiler) steps(specs []*stepSpec, at frame, outer inherited) []draft {
	steps := make([]draft, 0, len(specs))
	for _, spec := range specs {
		if spec.forEach != nil {
			steps = append(steps, c.repeated(spec, at, outer)...)
		} else {
			steps = append(steps, c.wanted(spec, at, outer)...)
		}
	}
	return steps
}

// wanted returns the steps of a spec if its `when` allows.
func (c *compiler) wanted(spec *stepSpec, at frame, outer inherited) []draft {
	switch c.holds(spec.when, at) {
	case yes:
		return c.step(spec, at, outer)
	case maybe:
		return undetermined(c.step(spec, at, outer))
	}
	return nil
}

// step returns the steps that a spec stands for. They may be shared, so they must not be modified.
func (c *compiler) step(spec *stepSpec, at frame, outer inherited) []draft {
	if steps, ok := c.shared[spec]; ok {
		return steps
	}
	settings, known := c.stepSettings(spec, at)
	var steps []draft
	if spec.kind != nil {
		steps = []draft{{Step: c.kindStep(spec, at, settings, outer)}}
	} else {
		steps = c.group(spec, at, settings, outer)
	}
	if steps = linked(spec, steps, outer); !known {
		steps = undetermined(steps)
	}
	if !spec.perHost {
		c.shared[spec] = steps
	}
	return steps
}

func (c *compiler) stepSettings(spec *stepSpec, at frame) (stepSettings, bool) {
	if len(spec.settings.Skeleton.Entries) == 0 {
		return stepSettings{}, true
	}
	var settings stepSettings
	_, known := c.fill(spec.settings, at, &settings)
	return settings, known
}

func (c *compiler) kindStep(spec *stepSpec, at frame, settings stepSettings, outer inherited) *plan.Step {
	step := &plan.Step{
		Name:     outer.prefix + cmp.Or(settings.Name, spec.kind.Name),
		Kind:     spec.kind,
		State:    spec.kind.New(),
		Optional: settings.Optional || outer.optional,
		Timeout:  cmp.Or(settings.Timeout, outer.timeout),
		Retry:    cmp.Or(settings.Retry, outer.retry).pace(),
	}
	if !c.settle(spec.kind.Name, spec.args, at, step.State) {
		step.State, step.Undetermined = nil, true
	}
	step.Guards = settings.guards(step.State)
	if settings.Retry != nil {
		step.Retry.Until = settings.Retry.Until.within(environOf(step.State))
	}
	return step
}

func (c *compiler) group(spec *stepSpec, at frame, settings stepSettings, outer inherited) []draft {
	inner := inherited{outer.prefix, outer.optional || settings.Optional, outer.timeout, cmp.Or(settings.Retry, outer.retry)}
	name := settings.Name
	if !spec.isList() {
		inner.timeout = cmp.Or(settings.Timeout, outer.timeout)
	}
	switch {
	case spec.include != nil:
		at.scope, _ = c.enter(spec.include.lets, c.passed(spec, at), at)
	case spec.hook != nil:
		c.checkRequired(spec, at)
		at, name = c.on(at.host), cmp.Or(name, spec.hook.name)
	}
	if name != "" {
		inner.prefix += name + ": "
	}
	steps := c.steps(spec.steps, at, inner)
	if len(steps) == 0 {
		return nil
	}
	if spec.include != nil || spec.hook != nil {
		steps = resolved(steps) // their ids are their own
	}
	if settings.Retry != nil && settings.Retry.Until != nil {
		last := *steps[len(steps)-1].Step
		if last.Retry.Until != nil {
			c.fail(spec.pos, nil, "keep one of the two", "until would replace the until of the last step, %s", last.Name)
		}
		last.Retry.Until = settings.Retry.Until.within(nil)
		steps[len(steps)-1].Step = &last
	}
	if guards := settings.guards(nil); guards != nil {
		gate := &plan.Step{
			Name: inner.prefix + "guards", Covers: len(steps), Guards: guards,
			Optional: inner.optional, Timeout: inner.timeout, Retry: plan.Retry{Attempts: 1},
		}
		steps = append([]draft{{Step: gate}}, steps...)
	}
	return steps
}

// isList reports whether the spec is a state's own steps, whose timeout bounds them together.
func (s *stepSpec) isList() bool {
	return s.kind == nil && s.include == nil && s.hook == nil && !s.block
}

// passed evaluates the parameters of an included file.
func (c *compiler) passed(spec *stepSpec, at frame) expr.Record {
	params := expr.Record{}
	for _, declared := range spec.include.params {
		given, ok := spec.include.with[declared.Name]
		if !ok {
			params[declared.Name] = declared.fallback
			c.checkNamesIn(declared, declared.fallback, declared.pos)
			continue
		}
		value, err := declared.accept(c.value(given, at))
		if err != nil {
			c.fail(given.Skeleton.Pos, at.blame(given), "", "%v", err)
		}
		c.checkNamesIn(declared, value, given.Skeleton.Pos)
		params[declared.Name] = value
	}
	return params
}

func (c *compiler) checkRequired(spec *stepSpec, at frame) {
	if h := spec.hook; h.required != nil && len(spec.steps) == 0 && c.holds(h.required, at) != no {
		c.fail(spec.pos, nil, "list its steps in the config, under hooks."+h.name, "hook %q is required, but not configured", h.name)
	}
}

func (s stepSettings) guards(of state.State) *plan.Guards {
	if s.Creates == "" && s.Unless == nil && s.OnlyIf == nil {
		return nil
	}
	env := environOf(of)
	return &plan.Guards{Creates: s.Creates, Unless: s.Unless.within(env), OnlyIf: s.OnlyIf.within(env)}
}

func environOf(s state.State) map[string]string {
	if environer, ok := s.(state.Environer); ok {
		return environer.Environ()
	}
	return nil
}

func undetermined(steps []draft) []draft {
	marked := slices.Clone(steps)
	for i, step := range steps {
		marked[i].Step = new(*step.Step)
		marked[i].Undetermined = true
	}
	return marked
}
