package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"orchd/modules/abridge"
)

// A Subject is what a finding is about.
type Subject string

// The subjects.
const (
	Packages Subject = "packages"
	Hosts    Subject = "hosts"
	Disk     Subject = "disk"
	Images   Subject = "images"
	Flags    Subject = "flags"
	Etcd     Subject = "etcd"
	Edits    Subject = "edits"
	APIs     Subject = "apis"
	Services Subject = "services"
)

// Ignorable lists the subjects whose blockers the operator may overrule. Past the others no upgrade could succeed, or they have a parameter of their own.
var Ignorable = []Subject{Hosts, Images, Flags, APIs, Services}

// A finding names no host, so that those of all hosts can be joined.
type finding struct {
	subject      Subject
	blocks       bool
	text, remedy string
}

// Findings is safe for concurrent use.
type Findings struct {
	mu    sync.Mutex
	hosts map[finding][]string
}

// block and warn take the empty host for what concerns the whole cluster.
func (f *Findings) block(subject Subject, host, text, remedy string) {
	f.add(finding{subject, true, text, remedy}, host)
}

func (f *Findings) warn(subject Subject, host, text, remedy string) {
	f.add(finding{subject, false, text, remedy}, host)
}

// unchecked is for a look that the upgrade can do without.
func (f *Findings) unchecked(subject Subject, host, what string, err error) {
	remedy := "look by hand, or plan again"
	if apierrors.IsForbidden(err) {
		remedy = "grant the role in examples/rbac/upgrade.yaml, or look by hand"
	}
	f.warn(subject, host, fmt.Sprintf("%s could not be checked: %v", what, err), remedy)
}

func (f *Findings) add(found finding, host string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hosts == nil {
		f.hosts = map[finding][]string{}
	}
	f.hosts[found] = append(f.hosts[found], host)
}

// Lines has one for each finding. The blockers of the ignored subjects are among the warnings.
func (f *Findings) Lines(ignored []Subject) (blockers, warnings []string) {
	for _, found := range slices.SortedFunc(maps.Keys(f.hosts), func(a, b finding) int {
		return cmp.Or(cmp.Compare(a.subject, b.subject), cmp.Compare(a.text, b.text))
	}) {
		about := string(found.subject)
		if hosts := abridge.Join(slices.Compact(slices.Sorted(slices.Values(f.hosts[found]))), ", "); hosts != "" {
			about += ", on " + hosts
		}
		line := fmt.Sprintf("%s: %s. Remedy: %s", about, strings.TrimRight(strings.Join(strings.Fields(found.text), " "), "."), found.remedy)
		switch {
		case !found.blocks || slices.Contains(ignored, found.subject):
			warnings = append(warnings, line)
		case slices.Contains(Ignorable, found.subject):
			blockers = append(blockers, line+"; or ignore_findings="+string(found.subject))
		default:
			blockers = append(blockers, line)
		}
	}
	return blockers, warnings
}
