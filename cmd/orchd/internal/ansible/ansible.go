// Package ansible reads a static Ansible inventory, with the group_vars and host_vars beside it.
// Its errors quote no value, since an inventory may hold passwords.
package ansible

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
)

const (
	everyone  = "all"
	ungrouped = "ungrouped"
)

// A Host is one of an inventory.
type Host struct {
	Name string
	// Groups holds those that it is in, directly or through a child, but for all and ungrouped.
	Groups []string
	// Vars holds the variables that begin with ansible_, each as the source that Ansible prefers has it.
	Vars map[string]Value
}

// A Value is that of a variable, never evaluated.
type Value struct {
	Text string
	Pos  diag.Pos
	// Opaque says what it is where its text is not its value: a template, a vault value, a list or a map.
	Opaque string
}

type vars map[string]Value

// set keeps only the variables that can bear on a login.
func (v vars) set(name string, value Value) {
	switch {
	case !strings.HasPrefix(name, "ansible_"):
		return
	case strings.HasPrefix(value.Text, vaultHeader):
		value.Opaque = "a vault value"
	case strings.Contains(value.Text, "{{"), strings.Contains(value.Text, "{%"):
		value.Opaque = "a template"
	}
	v[name] = value
}

type group struct {
	name    string
	parents []*group
	// vars are from the inventory itself, and filed from group_vars.
	vars, filed vars
	// depth is the length of the longest way up to all. It is -1 while that is being worked out.
	depth int
}

type member struct {
	groups []*group
	vars   vars
}

type inventory struct {
	groups   map[string]*group
	hosts    map[string]*member
	warnings []string
	// listed counts a host once for each place that names it.
	listed int
}

func (inv *inventory) group(name string) *group {
	if inv.groups[name] == nil {
		inv.groups[name] = &group{name: name, vars: vars{}}
	}
	return inv.groups[name]
}

// add puts the hosts that a pattern stands for into a group.
func (inv *inventory) add(pattern string, g *group, own vars, pos diag.Pos) error {
	names, port, err := expand(pattern)
	if err != nil {
		return fmt.Errorf("%s: %w", pos, err)
	}
	for _, name := range names {
		if inv.hosts[name] == nil {
			inv.hosts[name] = &member{vars: vars{}}
			if port != "" { // Ansible heeds it only where the host is first named.
				inv.hosts[name].vars.set("ansible_port", Value{Text: port, Pos: pos})
			}
		}
		h := inv.hosts[name]
		h.groups = append(h.groups, g)
		maps.Copy(h.vars, own)
	}
	if inv.listed += len(names); inv.listed > maxHosts {
		return fmt.Errorf("%s: %w", pos, errTooMany)
	}
	return nil
}

// Load returns the hosts by name, and warnings of what it could not read.
func Load(path string) (hosts []Host, warnings []string, err error) {
	inv := &inventory{groups: map[string]*group{}, hosts: map[string]*member{}}
	if err := inv.read(path); err != nil {
		return nil, nil, err
	}
	dir, all := filepath.Dir(path), inv.group(everyone)
	for _, name := range slices.Sorted(maps.Keys(inv.groups)) {
		g := inv.groups[name]
		if !g.measure() {
			return nil, nil, fmt.Errorf("%s: the group %s is, or is a child of, a group that contains itself", path, name)
		}
		if g.filed, err = inv.readVars(dir, "group_vars", name); err != nil {
			return nil, nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(inv.hosts)) {
		filed, err := inv.readVars(dir, "host_vars", name)
		if err != nil {
			return nil, nil, err
		}
		hosts = append(hosts, inv.resolve(name, all, filed))
	}
	return hosts, inv.warnings, nil
}

func (inv *inventory) read(path string) error {
	data, err := document.ReadFile(path)
	switch extension := filepath.Ext(path); {
	case err != nil:
		return fmt.Errorf("the inventory must be one INI or YAML file: %w", err)
	case bytes.HasPrefix(data, []byte(vaultHeader)):
		return fmt.Errorf("%s is encrypted with Ansible Vault, which orchd cannot read", path)
	case bytes.HasPrefix(data, []byte("#!")):
		return fmt.Errorf("%s is a script; %s", path, exportHint)
	case slices.Contains(yamlExtensions, extension) && (extension != "" || looksLikeYAML.Match(data)):
		return inv.readYAML(path, data)
	}
	return inv.readINI(path, data)
}

const exportHint = "save what `ansible-inventory --list --yaml` makes of it, and name that file"

// measure sets the depth, and reports false for a cycle.
func (g *group) measure() bool {
	if g.depth != 0 || g.name == everyone && len(g.parents) == 0 {
		return g.depth >= 0
	}
	depth := 1
	g.depth = -1
	for _, parent := range g.parents {
		if !parent.measure() {
			return false
		}
		depth = max(depth, parent.depth+1)
	}
	g.depth = depth
	return g.name != everyone
}

func (g *group) priority() int {
	if priority, err := strconv.Atoi(g.vars["ansible_group_priority"].Text); err == nil {
		return priority
	}
	return 1
}

// resolve lays the host's variables over each other in Ansible's order.
func (inv *inventory) resolve(name string, all *group, filed vars) Host {
	own := inv.hosts[name]
	within := map[*group]bool{all: true}
	for queue := slices.Clone(own.groups); len(queue) > 0; queue = queue[1:] {
		if g := queue[0]; !within[g] && g.name != ungrouped {
			within[g], queue = true, append(queue, g.parents...)
		}
	}
	if g := inv.groups[ungrouped]; g != nil && len(within) == 1 {
		within[g] = true
	}
	groups := slices.SortedFunc(maps.Keys(within), func(a, b *group) int {
		return cmp.Or(a.depth-b.depth, cmp.Compare(a.priority(), b.priority()), cmp.Compare(a.name, b.name))
	})
	h := Host{Name: name, Vars: vars{}}
	for _, g := range groups {
		if maps.Copy(h.Vars, g.vars); g != all && g.name != ungrouped {
			h.Groups = append(h.Groups, g.name)
		}
	}
	for _, g := range groups {
		maps.Copy(h.Vars, g.filed)
	}
	maps.Copy(h.Vars, own.vars)
	maps.Copy(h.Vars, filed)
	slices.Sort(h.Groups)
	return h
}
