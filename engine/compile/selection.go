package compile

import (
	"fmt"
	"slices"

	"orchd/engine/diag"
	"orchd/engine/internal/expr"
	"orchd/engine/inventory"
	"orchd/engine/state"
)

// Select returns the hosts that --group and --limit select, for a command that compiles nothing.
func Select(inputs Inputs) ([]*state.Host, error) {
	c := newCompiler(nil, inputs)
	c.selectHosts()
	return slices.DeleteFunc(slices.Clone(c.Hosts), func(host *state.Host) bool { return c.passedOver[host] }), c.faults.Err()
}

// selectHosts applies --group and --limit.
func (c *compiler) selectHosts() {
	for _, name := range c.OnlyGroups {
		c.reportFlag("--group", c.checkGroup(name, diag.Pos{}))
	}
	withinLimit := map[*state.Host]bool{}
	for _, host := range c.limited() {
		withinLimit[host] = true
	}
	for _, host := range c.Hosts {
		if !withinLimit[host] || len(c.OnlyGroups) > 0 && !slices.Contains(c.OnlyGroups, host.Group) {
			c.passedOver[host] = true
		}
	}
	both := c.Limit != "" && len(c.OnlyGroups) > 0
	if both && len(c.faults) == 0 && !c.Offline && len(c.passedOver) == len(c.Hosts) {
		c.faults.Add(diag.Pos{}, "--limit %s matches no host within --group", c.Limit)
	}
}

func (c *compiler) limited() []*state.Host {
	if c.Limit == "" {
		return c.Hosts
	}
	hosts, faults, err := c.matching(c.Limit, diag.Pos{})
	switch {
	case err != nil:
		faults.Add(diag.Pos{}, "%v", err)
	case c.Offline && testsFacts(c.Limit):
		faults.Add(diag.Pos{}, "facts are not known with --offline")
	case len(hosts) == 0 && faults == nil && !c.knowsNoHosts():
		faults.Add(diag.Pos{}, "%s matches no host", c.Limit)
	}
	c.reportFlag("--limit", faults)
	return hosts
}

func (c *compiler) reportFlag(flag string, faults diag.List) {
	for _, fault := range faults {
		c.faults.AddHint(diag.Pos{}, fault.Hint, "%s: %s", flag, fault.Summary)
	}
}

// knowsNoHosts reports whether all hosts are yet to be discovered, so that any name may be right.
func (c *compiler) knowsNoHosts() bool { return c.Offline && len(c.Hosts) == 0 }

// checkHost lets the empty name pass, which stands for none.
func (c *compiler) checkHost(name string, pos diag.Pos) diag.List {
	if name == "" || c.byName[name] != nil || c.knowsNoHosts() {
		return nil
	}
	fault := diag.Diagnostic{Pos: pos, Summary: fmt.Sprintf("there is no host %q", name)}
	if c.Whereabouts != nil {
		fault.Hint = c.Whereabouts(name)
	}
	if fault.Hint == "" && slices.ContainsFunc(c.Groups, func(group inventory.Group) bool { return group.Name == name }) {
		fault.Hint = "that is a group, which a target names as G@group:" + name
	}
	// Only the first fault at a position is shown, and a search for each of thousands of hosts would take minutes.
	if fault.Hint == "" && !c.reported[pos] {
		names := make([]string, len(c.Hosts))
		for i, host := range c.Hosts {
			names[i] = host.Name
		}
		fault.Hint = diag.Suggest(name, names)
	}
	return diag.List{fault}
}

func (c *compiler) checkGroup(name string, pos diag.Pos, also ...string) diag.List {
	names := slices.Clone(also)
	for _, group := range c.Groups {
		names = append(names, group.Name)
	}
	var faults diag.List
	if !slices.Contains(names, name) {
		faults.AddHint(pos, suggestOrList(name, names, "groups"), "there is no group %q", name)
	}
	return faults
}

// checkNamesIn checks a parameter that names a host or groups.
func (c *compiler) checkNamesIn(declared *param, value expr.Value, pos diag.Pos) {
	var faults diag.List
	if name, _ := value.Text(); declared.Type == typeHost && !slices.Contains(declared.also, name) {
		faults = c.checkHost(name, pos)
	}
	if items, _ := value.Items(); declared.ofGroups {
		for _, item := range items {
			name, _ := item.Text()
			faults.Append(c.checkGroup(name, pos, declared.also...))
		}
	}
	for _, fault := range faults {
		c.fail(pos, nil, fault.Hint, "parameter %q: %s", declared.Name, fault.Summary)
	}
}
