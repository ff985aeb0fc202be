package inventory

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/internal/glob"
	"orchd/engine/state"
)

// Roles lists the roles that a host can have.
var Roles = []string{state.RoleControlPlane, state.RoleEtcd, state.RoleWorker}

// parseMatcher reads one word of a target, and notes the names in it.
func (t *Target) parseMatcher(word string) (matcher, error) {
	prefix, rest, prefixed := strings.Cut(word, "@")
	if !prefixed {
		return t.byName(word)
	}
	if rest == "" {
		return nil, fmt.Errorf("nothing follows %q", word)
	}
	switch prefix {
	case "L":
		return t.byList(rest)
	case "E":
		pattern, err := compileRegexp(rest)
		return func(h *state.Host) bool { return pattern.MatchString(h.Name) }, err
	case "S":
		return bySubnet(rest)
	case "G":
		return t.byKey(rest, true)
	case "P":
		return t.byKey(rest, false)
	}
	return nil, &TargetError{Summary: fmt.Sprintf("unknown matcher %q", prefix+"@"), Hint: "the matchers are L@, E@, S@, G@ and P@"}
}

func (t *Target) byName(word string) (matcher, error) {
	if strings.Contains(word, ",") {
		return nil, &TargetError{Summary: fmt.Sprintf("%q is not a host name", word), Hint: "a list is written L@a,b, without spaces"}
	}
	if glob.IsLiteral(word) {
		return t.byList(word)
	}
	pattern, err := glob.Compile(word)
	return func(h *state.Host) bool { return pattern.MatchString(h.Name) }, err
}

func (t *Target) byList(list string) (matcher, error) {
	listed := map[string]bool{}
	for name := range strings.SplitSeq(list, ",") {
		if name == "" {
			return nil, &TargetError{Summary: "the list has an empty name", Hint: "a list is written L@a,b, without spaces"}
		}
		listed[name] = true
		t.names = append(t.names, name)
	}
	return func(h *state.Host) bool { return listed[h.Name] }, nil
}

func bySubnet(text string) (matcher, error) {
	subnet, err := netip.ParsePrefix(text)
	if address, addressErr := netip.ParseAddr(text); addressErr == nil {
		subnet, err = address.Prefix(address.BitLen())
	}
	if err != nil {
		return nil, fmt.Errorf("%q is neither an IP address nor a subnet such as 10.0.0.0/24", text)
	}
	return func(h *state.Host) bool {
		address, err := netip.ParseAddr(h.Address)
		return err == nil && subnet.Contains(address.Unmap().WithZone(""))
	}, nil
}

// compileRegexp anchors the expression at the start only, as Salt does.
func compileRegexp(text string) (*regexp.Regexp, error) {
	if _, err := regexp.Compile(text); err != nil {
		return nil, err
	}
	return regexp.Compile("^(?:" + text + ")")
}

func (t *Target) byKey(text string, isGlob bool) (matcher, error) {
	compile := compileRegexp
	if isGlob {
		compile = glob.Compile
	}
	key, value, found := strings.Cut(text, ":")
	if !found || key == "" || value == "" {
		return nil, &TargetError{Summary: fmt.Sprintf("%q needs a key and a value", text), Hint: "write it as in G@roles:worker"}
	}
	switch key {
	case "labels":
		return byLabel(value, compile)
	case "roles":
		return byRole(value, compile)
	case "zone":
		pattern, err := compile(value)
		return func(h *state.Host) bool { return pattern.MatchString(h.Zone) }, err
	case "group":
		t.usesGroups = true
		if isGlob && glob.IsLiteral(value) {
			t.groups = append(t.groups, value)
		}
		pattern, err := compile(value)
		return func(h *state.Host) bool { return pattern.MatchString(h.Group) }, err
	case "facts":
		return t.byKey(value, isGlob)
	}
	return byFact(key, value, compile)
}

type compiler func(pattern string) (*regexp.Regexp, error)

func byRole(value string, compile compiler) (matcher, error) {
	pattern, err := compile(value)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(Roles, pattern.MatchString) {
		hint := diag.Suggest(value, Roles)
		if hint == "" {
			hint = "the roles are " + strings.Join(Roles, ", ")
		}
		return nil, &TargetError{Summary: fmt.Sprintf("unknown role %q", value), Hint: hint}
	}
	return func(h *state.Host) bool { return slices.ContainsFunc(h.Roles, pattern.MatchString) }, nil
}

// byFact ignores the case of the value, as Salt does for grains.
func byFact(key, value string, compile compiler) (matcher, error) {
	// Taken for a fact, the typo in `not G@role:etcd` would match every host.
	if hint := diag.Suggest(key, []string{"roles", "group", "zone", "labels"}); hint != "" {
		return nil, &TargetError{Summary: fmt.Sprintf("unknown key %q", key), Hint: hint}
	}
	pattern, err := compile(value)
	if err == nil {
		pattern, err = regexp.Compile("(?i)" + pattern.String())
	}
	return func(h *state.Host) bool {
		fact, known := h.Facts[key]
		return known && pattern.MatchString(fact)
	}, err
}

// byLabel tries each colon as the one between name and value, since both may hold colons.
// A name alone asks whether the label is there.
func byLabel(text string, compile compiler) (matcher, error) {
	const maxColons = 16
	if !strings.Contains(text, ":") {
		if strings.Contains(text, "=") {
			return nil, &TargetError{Summary: `a label's name and value are joined by ":"`, Hint: "write it as in G@labels:pool:ingress"}
		}
		return func(h *state.Host) bool { _, ok := h.Labels[text]; return ok }, nil
	}
	if strings.Count(text, ":") > maxColons {
		return nil, errors.New("too many colons in the label")
	}
	patterns := map[string]*regexp.Regexp{}
	for i, r := range text {
		if r != ':' {
			continue
		}
		if pattern, err := compile(text[i+1:]); err == nil {
			patterns[text[:i]] = pattern
		} else if len(patterns) == 0 {
			return nil, err
		}
	}
	return func(h *state.Host) bool {
		for name, pattern := range patterns {
			if value, ok := h.Labels[name]; ok && pattern.MatchString(value) {
				return true
			}
		}
		return false
	}, nil
}
