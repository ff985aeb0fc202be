package sshconfig

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

func (l *lookup) canonicalizes() bool { return l.is("canonicalizehostname", "yes", "true", "always") }

// canonicalName returns the host's name in the first of the CanonicalDomains that has it, or else "".
func (l *lookup) canonicalName(ctx context.Context) (string, error) {
	name := l.hostName()
	if _, err := netip.ParseAddr(name); err == nil || !l.canonicalizes() || l.proxied() && !l.is("canonicalizehostname", "always") {
		return "", nil
	}
	if rules := l.found["canonicalizepermittedcnames"]; rules != nil && !l.is("canonicalizepermittedcnames", "none") {
		return "", fmt.Errorf("%s: %s %w", rules[0].position, rules[0].name, errNeedsOpenSSH)
	}
	maxDots, err := strconv.Atoi(cmp.Or(l.value("canonicalizemaxdots"), "1"))
	if err != nil {
		return "", fmt.Errorf("%s: CanonicalizeMaxDots must be a number", l.found["canonicalizemaxdots"][0].position)
	}
	var candidates []string
	switch whole, anchored := strings.CutSuffix(name, "."); {
	case anchored:
		candidates = []string{whole}
	case strings.Count(name, ".") > maxDots:
		return "", nil
	case !l.is("canonicaldomains", "none"):
		for _, domain := range l.list("canonicaldomains") {
			candidates = append(candidates, name+"."+strings.ToLower(strings.TrimSuffix(domain, ".")))
		}
	}
	for _, candidate := range candidates {
		if l.config.resolves(ctx, candidate+".") {
			return candidate, nil
		}
	}
	if l.is("canonicalizefallbacklocal", "no", "false") && l.query.Address == "" {
		return "", fmt.Errorf("%s is in none of the CanonicalDomains, and CanonicalizeFallbackLocal is off", name)
	}
	return "", nil
}

func resolves(ctx context.Context, name string) bool {
	_, err := net.DefaultResolver.LookupHost(ctx, name)
	return err == nil
}
