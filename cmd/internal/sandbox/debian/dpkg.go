package debian

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchd/cmd/internal/sandbox/shell"
)

// eachPackage calls do, under the lock, for the named packages or else for all.
func (h *Host) eachPackage(p *shell.Process, names []string, do func(out *strings.Builder, name string, known debPackage)) error {
	return h.locked(p, func(out *strings.Builder) (err error) {
		if len(names) == 0 {
			names = slices.Sorted(maps.Keys(h.packages))
		}
		for _, name := range names {
			if known, ok := h.packages[name]; ok {
				do(out, name, known)
			} else {
				err = errors.Join(err, fmt.Errorf("no packages found matching %s", name))
			}
		}
		return err
	})
}

func (h *Host) dpkgQuery(p *shell.Process, args []string) error {
	flags, names, err := shell.Parse(args, "W|show f|showformat=")
	if err != nil {
		return err
	}
	return h.eachPackage(p, names, func(out *strings.Builder, name string, known debPackage) {
		status := choose(known.installed == "", "not-installed", "installed")
		out.WriteString(strings.NewReplacer(
			`\n`, "\n", `\t`, "\t", "${Package}", name, "${binary:Package}", name, "${Version}", known.installed, "${db:Status-Status}", status,
			"${Status}", choose(known.held, "hold", "install")+" ok "+status,
		).Replace(cmp.Or(flags["f"], `${Package}\t${Version}\n`)))
	})
}

func (h *Host) aptMark(p *shell.Process, args []string) error {
	switch {
	case len(args) > 0 && args[0] == "showhold":
		return h.eachPackage(p, args[1:], func(out *strings.Builder, name string, known debPackage) {
			out.WriteString(choose(known.held, name+"\n", ""))
		})
	case len(args) < 2 || args[0] != "hold" && args[0] != "unhold":
		return errors.New("only hold, unhold and showhold are simulated")
	case p.UID != 0:
		return errNotRoot
	}
	return h.eachPackage(p, args[1:], func(_ *strings.Builder, name string, known debPackage) {
		known.held = args[0] == "hold"
		h.packages[name] = known
	})
}

func (h *Host) aptCache(p *shell.Process, args []string) error {
	if len(args) == 0 || args[0] != "policy" {
		return errors.New("only policy is simulated")
	}
	return h.eachPackage(p, args[1:], func(out *strings.Builder, name string, known debPackage) {
		fmt.Fprintf(out, "%s:\n  Installed: %s\n  Candidate: %s\n", name, cmp.Or(known.installed, "(none)"), known.candidate)
	})
}
