package compile

import (
	"fmt"
	"regexp"
	"slices"

	"orchd/engine/diag"
	"orchd/engine/internal/expr"
	"orchd/engine/inventory"
	"orchd/engine/state"
)

// targeted returns the hosts of a state's target, in the inventory's order.
func (c *compiler) targeted(r *stateBuild) []*state.Host {
	pos := r.spec.target.Skeleton.Pos
	value := c.value(r.spec.target, c.on(nil))
	text, isMatcher := value.Text()
	if value.IsUnknown() || c.knowsNoHosts() || c.Offline && isMatcher && testsFacts(text) {
		r.Undetermined = true
		return nil
	}
	hosts, typos, err := c.hostsOf(value, pos)
	switch {
	case err != nil:
		c.fail(pos, nil, "", "target: %v", err)
	case len(hosts) == 0 && c.Offline && typos == nil && c.mayMatchOnceDiscovered(text):
		r.Undetermined = true
	case len(hosts) == 0 && r.settings.AllowEmpty:
	case typos != nil:
		c.report(typos, nil)
	case len(hosts) == 0:
		c.fail(pos, nil, "set allow_empty: true if that may be so", "the target of state %q matches no host", r.Name)
	}
	return hosts
}

// hostsOf takes a matcher, a host or a list of hosts. It also returns the names in it that nothing bears.
func (c *compiler) hostsOf(value expr.Value, pos diag.Pos) (hosts []*state.Host, typos diag.List, err error) {
	text, isMatcher := value.Text()
	if value.IsNull() || isMatcher && text == "" {
		return nil, nil, nil
	}
	if isMatcher {
		return c.matching(text, pos)
	}
	items, isList := value.Items()
	if !isList {
		items = []expr.Value{value}
	}
	named := map[string]bool{}
	for _, item := range items {
		name, ok := item.HostName()
		if !ok {
			return nil, nil, fmt.Errorf("expected hosts or their names, found %s", item.Type())
		}
		named[name] = true
		if typos == nil {
			typos = c.checkHost(name, pos)
		}
	}
	return c.where(func(host *state.Host) bool { return named[host.Name] }), typos, nil
}

func (c *compiler) matching(text string, pos diag.Pos) (hosts []*state.Host, typos diag.List, err error) {
	target, err := inventory.ParseTarget(text)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range target.Names() {
		typos.Append(c.checkHost(name, pos))
	}
	for _, name := range target.Groups() {
		typos.Append(c.checkGroup(name, pos))
	}
	return c.where(target.Matches), typos, nil
}

func (c *compiler) where(matches func(*state.Host) bool) []*state.Host {
	return slices.DeleteFunc(slices.Clone(c.Hosts), func(host *state.Host) bool { return !matches(host) })
}

var matcherKey = regexp.MustCompile(`\b[GP]@([^:\s]+)`)

// configured tells, for each key of a matcher that is no fact, whether a host has it without discovery.
var configured = map[string]func(*state.Host) bool{
	"roles":  func(host *state.Host) bool { return len(host.Roles) > 0 },
	"group":  func(host *state.Host) bool { return len(host.Roles) > 0 },
	"zone":   func(host *state.Host) bool { return host.Zone != "" },
	"labels": func(host *state.Host) bool { return len(host.Labels) > 0 },
}

func testsFacts(matcher string) bool {
	return slices.ContainsFunc(matcherKey.FindAllStringSubmatch(matcher, -1), func(key []string) bool {
		return configured[key[1]] == nil
	})
}

// clusterRole finds the roles of Nodes, which the config need not list.
var clusterRole = regexp.MustCompile(`\bG@roles:(control-plane|worker)($|[\s)])`)

// mayMatchOnceDiscovered reports whether a matcher tests something that the config leaves open.
func (c *compiler) mayMatchOnceDiscovered(matcher string) bool {
	return clusterRole.MatchString(matcher) || slices.ContainsFunc(matcherKey.FindAllStringSubmatch(matcher, -1), func(key []string) bool {
		has := configured[key[1]]
		return has == nil || slices.ContainsFunc(c.Hosts, func(host *state.Host) bool { return !has(host) })
	})
}
