package discover

import (
	"slices"

	"orchd/states/site"
)

// A trace is something that only one machine has. The empty value says nothing.
type trace struct{ kind, value string }

// noteAliases marks the hosts whose name or address leads to another host: one that the config
// lists under a second name, or a dead one whose address has been given away.
func noteAliases(findings []*finding) {
	owners := map[trace][]*finding{}
	for _, f := range findings {
		for _, t := range f.owns() {
			if t.value != "" {
				owners[t] = append(owners[t], f)
			}
		}
	}
	for _, f := range findings {
		if f.provesItself() {
			continue
		}
		// A Node gives way only to one that works.
		outranks := func(other *finding) bool { return other != f && (f.node == nil || other.provesItself()) }
		for _, t := range f.leadsTo() {
			if i := slices.IndexFunc(owners[t], outranks); i >= 0 {
				f.host.SameAs = owners[t][i].host.Name
				break
			}
		}
	}
}

// provesItself reports whether the host is a Ready Node, and no other machine has answered for it.
func (f *finding) provesItself() bool {
	return f.node != nil && f.node.Ready && (f.report == nil || f.report.BootID == f.node.BootID)
}

// reached is what was found by dialling the host, and by matching it with etcd's members.
func (f *finding) reached() []trace {
	return []trace{{"boot", f.host.Facts["boot_id"]}, {"member", f.host.Facts[site.PeerFact]}}
}

func (f *finding) owns() []trace {
	if f.node == nil {
		return f.reached()
	}
	return append(f.reached(), trace{"boot", f.node.BootID}, trace{"address", f.node.Address})
}

func (f *finding) leadsTo() []trace {
	if f.node != nil {
		return f.reached()
	}
	return append(f.reached(), trace{"address", f.host.Address})
}
