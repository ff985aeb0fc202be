package ansible

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/google/shlex"

	"orchd/engine/diag"
)

var (
	sectionLine = regexp.MustCompile(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$`)
	childLine   = regexp.MustCompile(`^([^:\]\s]+)\s*(?:#.*)?$`)
	// Ansible reads a value as Python would, where it can.
	literal = regexp.MustCompile(`^(?:(\d+)|'([^']*)'|"([^"]*)")\s*(?:#.*)?$`)
)

type iniReader struct {
	*inventory
	// The present section is [into:kind].
	into *group
	kind string
	// declared holds the groups that have a section of hosts or children, and mentions the places that need one.
	declared map[string]bool
	mentions []mention
}

type mention struct {
	group string
	pos   diag.Pos
}

func (inv *inventory) readINI(path string, data []byte) error {
	r := iniReader{inventory: inv, into: inv.group(ungrouped), declared: map[string]bool{everyone: true, ungrouped: true}}
	pos := diag.Pos{File: path}
	for line := range strings.Lines(string(data)) {
		pos.Line++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		if err := r.line(line, pos); err != nil {
			return err
		}
	}
	for _, m := range r.mentions {
		if !r.declared[m.group] {
			return fmt.Errorf("%s: there is no section [%s] or [%[2]s:children]", m.pos, m.group)
		}
	}
	return nil
}

func (r *iniReader) line(line string, pos diag.Pos) error {
	if m := sectionLine.FindStringSubmatch(line); m != nil {
		switch r.into, r.kind = r.group(m[1]), m[2]; r.kind {
		case "", "hosts", "children":
			r.declared[m[1]] = true
		case "vars":
			r.mentions = append(r.mentions, mention{m[1], pos})
		default:
			return fmt.Errorf("%s: a section is [NAME], [NAME:children] or [NAME:vars]", pos)
		}
		return nil
	}
	switch name, text, assigns := strings.Cut(line, "="); {
	case line[0] == '[' && line[len(line)-1] == ']':
		return fmt.Errorf("%s: a section is [NAME], [NAME:children] or [NAME:vars], without spaces", pos)
	case r.kind == "vars" && !assigns:
		return fmt.Errorf("%s: expected name=value", pos)
	case r.kind == "vars":
		r.into.vars.set(strings.TrimSpace(name), iniValue(strings.TrimSpace(text), pos))
	case r.kind == "children":
		m := childLine.FindStringSubmatch(line)
		if m == nil {
			return fmt.Errorf("%s: expected the name of a group", pos)
		}
		child := r.group(m[1])
		child.parents, r.mentions = append(child.parents, r.into), append(r.mentions, mention{m[1], pos})
	default:
		return r.hostLine(line, pos)
	}
	return nil
}

func (r *iniReader) hostLine(line string, pos diag.Pos) error {
	words, err := shlex.Split(line)
	if err != nil || len(words) == 0 {
		return fmt.Errorf("%s: a quote is never closed, or the line ends in a backslash", pos)
	}
	own := vars{}
	for _, word := range words[1:] {
		name, text, assigns := strings.Cut(word, "=")
		if !assigns {
			return fmt.Errorf("%s: expected name=value after the host; a value with spaces, such as a template, needs quotes", pos)
		}
		own.set(name, iniValue(text, pos))
	}
	return r.add(words[0], r.into, own, pos)
}

func iniValue(text string, pos diag.Pos) Value {
	if m := literal.FindStringSubmatch(text); m != nil {
		text = m[1] + m[2] + m[3]
	}
	return Value{Text: text, Pos: pos}
}
