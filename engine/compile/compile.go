package compile

import (
	"slices"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/internal/expr"
	"orchd/engine/inventory"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// Inputs is all that a plan depends on besides the orchestration.
type Inputs struct {
	Params Params
	Pillar *document.Node
	// Hosts is the whole inventory, as inventory.Arrange left it.
	Hosts  []*state.Host
	Groups []inventory.Group
	// OnlyGroups and Limit are --group and --limit.
	OnlyGroups []string
	Limit      string
	// Offline says that nothing was discovered.
	Offline bool
	// Whereabouts, if set, tells what became of a host that is not among Hosts, or returns "".
	Whereabouts func(host string) string
}

// A compiler holds the work of one Compile.
type compiler struct {
	*Orchestration
	Inputs
	faults   diag.List
	reported map[diag.Pos]bool
	// root is the scope of the main file.
	root *expr.Scope
	// commonVars and hostVars are its variables: those that every host shares, and the others.
	commonVars expr.Record
	hostVars   []expr.Variable
	scopes     map[*state.Host]*expr.Scope
	// rounds counts those of for_each in the task at hand.
	rounds int
	// stateNames holds those that are taken.
	stateNames map[string]bool
	byName     map[string]*state.Host
	// passedOver holds the hosts that --group and --limit do not select.
	passedOver map[*state.Host]bool
	absences

	// shared holds the steps that are the same for every host.
	shared map[*stepSpec][]draft
	// digests has a digest of the arguments of each State and Policy.
	digests  map[any]digest
	contents map[string]fileContent
	hasher   hasher
}

// Compile evaluates every expression for every selected host. The same inputs give the same plan.
// An error may quote a value from the pillar, so it needs masking like any other output.
func (o *Orchestration) Compile(inputs Inputs) (*plan.Plan, error) {
	values, faults := o.values(inputs.Params)
	if faults != nil {
		return nil, faults.Err()
	}
	c := newCompiler(o, inputs)
	c.selectHosts()
	for _, declared := range o.params {
		c.checkNamesIn(declared, values[declared.Name], diag.Pos{})
	}
	// Whatever a wrong host name would cause in the file is beside the point.
	if err := c.faults.Err(); err != nil {
		return nil, err
	}
	world := expr.World{Pillar: c.Pillar, Hosts: c.Hosts, Groups: c.Groups, Hooks: o.configuredHooks(), Offline: c.Offline}
	c.enterMain(values, expr.NewScope(world))
	compiled := c.plan()
	if err := c.faults.Err(); err != nil {
		return nil, err
	}
	compiled.Hash = c.hash(compiled)
	return compiled, nil
}

func newCompiler(o *Orchestration, inputs Inputs) *compiler {
	c := &compiler{
		Orchestration: o, Inputs: inputs,
		reported: map[diag.Pos]bool{}, byName: map[string]*state.Host{}, passedOver: map[*state.Host]bool{},
		absences: newAbsences(), scopes: map[*state.Host]*expr.Scope{},
		shared: map[*stepSpec][]draft{}, digests: map[any]digest{}, contents: map[string]fileContent{},
	}
	for _, host := range inputs.Hosts {
		c.byName[host.Name] = host
	}
	return c
}

func (c *compiler) plan() *plan.Plan {
	compiled := &plan.Plan{Name: c.Name(), Description: c.description, Confirm: c.question()}
	if c.maxDown != nil {
		var faults diag.List
		c.downLimit, faults = evaluateMaxDown(c.maxDown, c.root)
		c.report(faults, nil)
	}
	specs := map[*plan.State]*stateSpec{}
	c.stateNames = map[string]bool{}
	for _, spec := range c.states {
		c.stateNames[spec.name] = true
	}
	for _, spec := range c.states {
		compiled.States = append(compiled.States, c.unrolled(spec, specs)...)
	}
	compiled.States = withoutIdleEnds(compiled.States)
	index := map[string]int{}
	var prechecks, work []int
	for i, s := range compiled.States {
		link(s, specs[s], index, prechecks)
		switch index[s.Name] = i; {
		case s.Precheck:
			prechecks = append(prechecks, i)
		case s.Last:
			s.After = append(s.After, work...)
		default:
			work = append(work, i)
		}
	}
	compiled.LeftOut, compiled.Refusals = c.leftOut(), c.refusals()
	if c.downLimit != nil {
		compiled.MaxDown = c.downLimit.of(len(c.counted))
	}
	compiled.InMaintenance = slices.DeleteFunc(slices.Clone(c.Hosts), func(h *state.Host) bool { return !c.away[h] || c.passedOver[h] })
	return compiled
}

func (c *compiler) question() string {
	if c.confirm == nil {
		return ""
	}
	text, known := c.text(c.confirm, frame{scope: c.root}, "confirm")
	if !known {
		return "(undetermined)"
	}
	return strings.TrimSpace(text)
}

// link turns a state's requisites into indexes.
func link(s *plan.State, spec *stateSpec, index map[string]int, prechecks []int) {
	if !spec.precheck {
		s.Require = slices.Clone(prechecks)
	}
	lists := map[string]*[]int{"require": &s.Require, "onchanges": &s.OnChanges, "onfail": &s.OnFail, "after": &s.After}
	for _, edge := range spec.requisites {
		// A first or last state without work is not in the plan.
		if i, planned := index[edge.name]; planned && !slices.Contains(*lists[edge.key], i) {
			*lists[edge.key] = append(*lists[edge.key], i)
		}
	}
}

// report keeps only the first faults at each position, so that what is wrong on every host is said once.
func (c *compiler) report(faults diag.List, host *state.Host) {
	before := len(c.faults)
	for _, fault := range faults {
		if c.reported[fault.Pos] {
			continue
		}
		if host != nil {
			fault.Summary += " (on host " + host.Name + ")"
		}
		c.faults = append(c.faults, fault)
	}
	for _, fault := range c.faults[before:] {
		c.reported[fault.Pos] = fault.Pos.Line > 0
	}
}

func (c *compiler) fail(pos diag.Pos, host *state.Host, hint, format string, args ...any) {
	var faults diag.List
	faults.AddHint(pos, hint, format, args...)
	c.report(faults, host)
}
