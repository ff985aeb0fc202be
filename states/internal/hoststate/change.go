package hoststate

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/modules/host"
)

// keeper has the host keep what undoes the call's change. A rollback's own hooks keep nothing,
// and neither does a host that joins or leaves: its old files must not outlive a wipe.
func keeper(call *state.Call) host.Keeper {
	run, h := call.Run, call.Host
	if h.ChangedBy != "" || run.Does(state.Joins|state.RemovesNode|state.Wipes|state.Recreates, h) {
		return host.Keeper{}
	}
	return host.Keeper{Run: run.ID, Change: plannedChange(run, h), Warn: func(text string) { call.Warn("%s", text) }}
}

// A changer is a step that is part of a change. Each part is a text that differs for any other change, and ignores timeouts.
type changer interface{ parts() []string }

// Keeper is keeper for the kinds of other families.
func Keeper(call *state.Call) host.Keeper { return keeper(call) }

// A Changer is a changer of another family.
type Changer interface{ Parts(*state.Host) []string }

func partsOf(step state.State, h *state.Host) []string {
	switch step := step.(type) {
	case changer:
		return step.parts()
	case Changer:
		return step.Parts(h)
	}
	return nil
}

// plannedChange is the same on every admin machine, and for hosts that differ only in name and address.
func plannedChange(run *state.Run, h *state.Host) host.Change {
	change := host.Change{Group: h.Group, Lasting: state.Lasting(func(t state.Traits) bool { return run.Does(t, h) })}
	if run.Steps == nil {
		return change
	}
	for _, step := range run.Steps(h) {
		for _, part := range partsOf(step, h) {
			sum := sha256.Sum256([]byte(anonymous(part, h)))
			change.Parts = append(change.Parts, fmt.Sprintf("%x", sum[:12]))
		}
	}
	slices.Sort(change.Parts)
	change.Parts = slices.Compact(change.Parts)
	return change
}

func anonymous(part string, h *state.Host) string {
	for _, own := range []string{h.Address, h.Name} {
		if own != "" {
			part = strings.ReplaceAll(part, own, "HOST")
		}
	}
	return part
}

// The digests of these texts are stored on the hosts: to change one is to forget the changes that were rolled back.
func part(words ...string) []string { return []string{strings.Join(words, "\x00")} }

func (f *fileManaged) parts() []string {
	file := f.file()
	return part("file", file.Path, file.Mode, file.Owner, file.Content)
}

func (f *fileAbsent) parts() []string { return part("no file", f.Path) }

func (f *filesManaged) parts() (all []string) {
	for _, file := range f.each {
		all = append(all, file.parts()...)
	}
	return all
}

func (p *pkgInstalled) parts() (all []string) {
	for _, pkg := range p.packages() {
		all = append(all, part("package", pkg.String(), fmt.Sprint(p.Versions[pkg.Name].Absent))...)
	}
	return all
}

func (s *serviceRestarted) parts() []string { return part("restart", s.Name) }
func (s *serviceRunning) parts() []string   { return part("start", s.Name, fmt.Sprint(s.Enable)) }
func (s *serviceStopped) parts() []string   { return part("stop", s.Name, fmt.Sprint(s.Disable)) }
func (c *cmdRun) parts() []string           { return part("script", c.script(), c.Stdin, fmt.Sprint(c.Env)) }
