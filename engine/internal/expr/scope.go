package expr

import (
	"maps"
	"reflect"
	"slices"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"orchd/engine/document"
	"orchd/engine/inventory"
	"orchd/engine/state"
)

// The names that expressions start from.
const (
	nameParams = "params"
	nameVars   = "vars"
	nameHost   = "host"
	nameHosts  = "hosts"
	nameGroups = "groups"
	namePillar = "pillar"
	nameHooks  = "hooks"
	nameItem   = "item"
)

// A World is what all the expressions of a run see, whichever file they are in.
type World struct {
	Pillar *document.Node
	Hosts  []*state.Host
	Groups []inventory.Group
	Hooks  []string
	// Offline makes unknown whatever only discovery can tell.
	Offline bool
}

// A Scope gives the names their values. Its methods return new scopes, which share what they
// have worked out, so they must all be used from one goroutine.
type Scope struct {
	*shared
	params, vars, host, item ref.Val
	// hostVars is nil unless vars has variables that are still to be evaluated.
	hostVars *hostVars
}

type shared struct {
	globals map[string]ref.Val
	objects map[*state.Host]ref.Val
	// settled holds the expressions that need not be evaluated again for another host.
	settled map[*expression]outcome
}

// NewScope returns a scope without parameters, variables or host.
func NewScope(world World) *Scope {
	empty := Record{}.object()
	s := &shared{objects: make(map[*state.Host]ref.Val, len(world.Hosts)), settled: map[*expression]outcome{}}
	specs := groupSpecs(world)
	all := make([]ref.Val, len(world.Hosts))
	members := map[string][]ref.Val{}
	for i, host := range world.Hosts {
		spec, ok := specs[host.Group]
		if !ok {
			spec = specs[""]
		}
		all[i] = hostObject(host, spec, world.Offline)
		s.objects[host] = all[i]
		members[host.Group] = append(members[host.Group], all[i])
	}
	s.globals = map[string]ref.Val{
		namePillar: pillarObject(world.Pillar),
		nameHosts:  newList(all),
		nameGroups: groupObjects(world.Groups, members),
		nameHooks:  Of(world.Hooks).val,
	}
	return &Scope{shared: s, params: empty, vars: empty}
}

// groupSpecs has the spec of each group, and under "" that of a host in none.
func groupSpecs(world World) map[string]hostSpec {
	specs := map[string]hostSpec{}
	for _, group := range append([]inventory.Group{{}}, world.Groups...) {
		spec := group.EffectiveSpec(world.Pillar)
		specs[group.Name] = hostSpec{content: fromNode(spec), digests: fromGo(reflect.ValueOf(inventory.SpecDigests(spec)))}
	}
	return specs
}

func groupObjects(groups []inventory.Group, members map[string][]ref.Val) ref.Val {
	var names []string
	objects := map[string]ref.Val{}
	for _, group := range groups {
		batch := Of(1)
		if group.Batch != nil {
			batch = Batch(*group.Batch)
		}
		names = append(names, group.Name)
		objects[group.Name] = Record{"name": Of(group.Name), "batch": batch, "hosts": {newList(members[group.Name])}}.object()
	}
	return newMap(names, objects)
}

// Batch returns a count as a number, and a percent as text.
func Batch(batch inventory.Batch) Value {
	if count, err := strconv.Atoi(batch.String()); err == nil {
		return Of(count)
	}
	return Of(batch.String())
}

func pillarObject(node *document.Node) ref.Val {
	if node == nil || node.Type != document.Map {
		return Record{}.object()
	}
	return fromPillar(node)
}

// A Record holds the parameters or the variables of a file.
type Record map[string]Value

func (r Record) object() ref.Val {
	values := make(map[string]ref.Val, len(r))
	for name, value := range r {
		values[name] = value.cel()
	}
	return newMap(slices.Sorted(maps.Keys(r)), values)
}

// WithParams returns the scope with other parameters.
func (s Scope) WithParams(params Record) *Scope {
	s.params = params.object()
	return &s
}

// WithVars returns the scope with other variables.
func (s Scope) WithVars(vars Record) *Scope {
	s.vars, s.hostVars = vars.object(), nil
	return &s
}

// WithItem returns the scope for one round of a for_each.
func (s Scope) WithItem(item Value) *Scope {
	s.item = item.cel()
	return &s
}

// WithHost returns the scope for one of the world's hosts, or for none.
func (s Scope) WithHost(host *state.Host) *Scope {
	s.host = s.objects[host]
	return &s
}

func (s *Scope) lookup(name string) ref.Val {
	switch name {
	case nameParams:
		return s.params
	case nameVars:
		return s.vars
	case nameHost:
		return s.host
	case nameItem:
		return s.item
	}
	return s.globals[name]
}

// activation shows a Scope to CEL.
type activation struct{ scope *Scope }

func (a activation) ResolveName(name string) (any, bool) {
	value := a.scope.lookup(name)
	return value, value != nil
}

func (activation) Parent() interpreter.Activation { return nil }

var globalTypes = map[string]*types.Type{
	nameParams: objectType,
	nameVars:   objectType,
	nameHost:   objectType,
	namePillar: objectType,
	nameGroups: objectType,
	nameHosts:  types.NewListType(objectType),
	nameHooks:  types.NewListType(types.StringType),
	nameItem:   types.DynType,
}

var objectType = types.NewMapType(types.StringType, types.DynType)
