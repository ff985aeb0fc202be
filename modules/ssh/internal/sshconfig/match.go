package sshconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"strings"

	"orchd/modules/ssh/internal/pattern"
)

// A lookup gathers the directives that apply to one host. The first value of each wins.
type lookup struct {
	config *Config
	query  Query
	// names are what Host lines are matched against.
	names []string
	// address, if set, stands in for HostName.
	address string
	found   map[string][]directive
	// final says that this is the second pass, which `Match final` asks for.
	final, wantsFinal bool
	// canonical says that CanonicalizeHostname has found the host.
	canonical bool
}

func (c *Config) lookup(ctx context.Context, query Query, address string) (*lookup, error) {
	l := &lookup{config: c, query: query, names: []string{query.Name}, address: address, found: map[string][]directive{}}
	if address != "" {
		l.names = append(l.names, address)
	}
	if err := l.pass(ctx); err != nil || !l.wantsFinal && !l.canonicalizes() {
		return l, err
	}
	name, err := l.canonicalName(ctx)
	if err != nil {
		return l, err
	}
	l.address, l.canonical = cmp.Or(name, l.hostName()), name != ""
	l.final, l.names = true, []string{l.address}
	return l, l.pass(ctx)
}

func (l *lookup) pass(ctx context.Context) error {
	indexes := slices.Clone(l.config.general)
	for _, name := range l.names {
		indexes = append(indexes, l.config.byName[name]...)
	}
	slices.Sort(indexes)
	// A condition is judged once, since the directives under it may change the answer.
	judged := map[*condition]bool{nil: true}
	for _, index := range slices.Compact(indexes) {
		b := l.config.blocks[index]
		if err := l.judge(ctx, b.when, judged); err != nil {
			return err
		}
		if judged[b.when] {
			for _, d := range b.directives {
				if d.keyword == "include" {
					return fmt.Errorf("%s: an Include that depends on the host %w", d.position, errNeedsOpenSSH)
				}
				l.keep(d)
			}
		}
	}
	return nil
}

func (l *lookup) keep(d directive) {
	// Whichever way of proxying comes first shuts out the other.
	key := d.keyword
	if key == "proxyjump" || key == "proxycommand" {
		key = "proxy"
	}
	l.found[key] = append(l.found[key], d)
}

func (l *lookup) judge(ctx context.Context, when *condition, judged map[*condition]bool) error {
	if _, done := judged[when]; done {
		return nil
	}
	err := l.judge(ctx, when.parent, judged)
	switch {
	case err != nil || !judged[when.parent]:
		judged[when] = false
	case when.keyword == "host":
		judged[when] = pattern.Match(when.args, l.names...)
	default:
		if judged[when], err = l.match(ctx, when.args); err != nil {
			err = fmt.Errorf("%s: %w", when.position, err)
		}
	}
	return err
}

func (l *lookup) match(ctx context.Context, words []string) (bool, error) {
	all := true
	for len(words) > 0 {
		word, negated := strings.CutPrefix(words[0], "!")
		criterion, value, hasValue := strings.Cut(word, "=")
		criterion, words = strings.ToLower(criterion), words[1:]
		if !hasValue && !slices.Contains([]string{"all", "final", "canonical"}, criterion) {
			if len(words) == 0 {
				return false, fmt.Errorf("`Match %s` needs a value", criterion)
			}
			value, words = words[0], words[1:]
		}
		l.wantsFinal = l.wantsFinal || criterion == "final"
		if all {
			met, err := l.meets(ctx, criterion, value)
			if err != nil {
				return false, err
			}
			all = met != negated
		}
	}
	return all, nil
}

func (l *lookup) meets(ctx context.Context, criterion, value string) (bool, error) {
	patterns, hostPatterns := strings.Split(value, ","), strings.Split(strings.ToLower(value), ",")
	switch criterion {
	case "all":
		return true, nil
	case "final", "canonical":
		return l.final, nil
	case "host":
		if l.address != "" && !l.final {
			return pattern.Match(hostPatterns, l.hostName(), strings.ToLower(l.query.Name)), nil
		}
		return pattern.Match(hostPatterns, l.hostName()), nil
	case "originalhost":
		return pattern.Match(hostPatterns, strings.ToLower(l.query.Name)), nil
	case "user":
		return pattern.Match(patterns, l.user()), nil
	case "localuser":
		return pattern.Match(patterns, l.config.local.User), nil
	case "tagged":
		return pattern.Match(patterns, l.value("tag")), nil
	case "exec":
		return l.succeeds(ctx, value)
	case "sessiontype":
		return pattern.Match(patterns, "exec"), nil
	case "command":
		return pattern.Match(patterns, remoteCommand), nil
	case "version":
		return pattern.Match(patterns, openSSHVersion()), nil
	case "localnetwork":
		return onNetwork(patterns)
	}
	return false, fmt.Errorf("`Match %s` %w", criterion, errNeedsOpenSSH)
}

// onNetwork reports whether this machine has an address in one of the networks.
func onNetwork(networks []string) (found bool, err error) {
	own, err := net.InterfaceAddrs()
	if err != nil {
		return false, err
	}
	for _, text := range networks {
		if single, err := netip.ParseAddr(text); err == nil {
			text = netip.PrefixFrom(single, single.BitLen()).String()
		}
		_, network, err := net.ParseCIDR(text)
		if err != nil {
			return false, fmt.Errorf("`Match localnetwork`: %q is not a network such as 192.0.2.0/24", text)
		}
		found = found || slices.ContainsFunc(own, func(address net.Addr) bool {
			local, ok := address.(*net.IPNet)
			return ok && network.Contains(local.IP)
		})
	}
	return found, nil
}

func (l *lookup) succeeds(ctx context.Context, command string) (bool, error) {
	command, err := l.expandCommand(command)
	if err != nil {
		return false, err
	}
	err = Shell(ctx, command).Run()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return false, ctx.Err()
	}
	return err == nil, err
}

func (l *lookup) value(keyword string) string {
	if found := l.found[keyword]; len(found) > 0 {
		return found[0].args[0]
	}
	return ""
}

func (l *lookup) hostName() string {
	configured := strings.NewReplacer("%%", "%", "%h", l.query.Name).Replace(l.value("hostname"))
	name := cmp.Or(l.address, configured, l.query.Name)
	if strings.Contains(name, "%") { // The zone of an IPv6 address keeps its case.
		return name
	}
	return strings.ToLower(name)
}

// user leaves a name as it is if it cannot be expanded: before OpenSSH 10, a % in it was plain text.
func (l *lookup) user() string {
	name := l.value("user")
	if !strings.Contains(name, "%r") && !strings.Contains(name, "%C") { // These depend on the user.
		if expanded, err := l.expand(tokenOrVariable, name); err == nil {
			name = expanded
		}
	}
	return cmp.Or(l.query.User, name, l.config.local.User)
}
