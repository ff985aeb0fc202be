package etcddata

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchd/modules/abridge"
)

// fleeting are the kinds that come and go by themselves.
var fleeting = []string{"events", "leases", "masterleases", "peerserverleases", "ranges"}

// oldNames maps the places of some kinds in etcd to what kubectl calls them.
var oldNames = map[string]string{
	"minions/": "nodes/", "services/specs/": "services/", "services/endpoints/": "endpoints/", "controllers/": "replicationcontrollers/", "ingress/": "ingresses/",
}

// split takes a key of the form [GROUP/]KIND/[NAMESPACE/]NAME.
func split(key string) (kind, namespace, name string) {
	for old, now := range oldNames {
		if rest, found := strings.CutPrefix(key, old); found {
			key = now + rest
			break
		}
	}
	parts := strings.Split(key, "/")
	if len(parts) > 2 && strings.Contains(parts[0], ".") {
		parts = append([]string{parts[1] + "." + parts[0]}, parts[2:]...)
	}
	if len(parts) > 2 {
		namespace = parts[1]
	}
	return parts[0], namespace, parts[len(parts)-1]
}

// Census counts the objects of each kind, as in "3 nodes", the most numerous first.
func (o Objects) Census() (lines []string) {
	counts := map[string]int{}
	for key := range o.Revisions {
		kind, _, _ := split(key)
		counts[kind]++
	}
	for _, kind := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		lines = append(lines, fmt.Sprintf("%d %s", counts[kind], kind))
	}
	return lines
}

// A Difference is what going from one set of objects to another does. Each line is for one kind in one namespace.
type Difference struct{ Lost, Back, Older []string }

// Going compares today's objects with those of a backup.
func Going(today, backup Objects) Difference {
	pick := func(from Objects, test func(key string) bool) (lines []string) {
		names := map[string][]string{}
		for key := range from.Revisions {
			if kind, namespace, name := split(key); test(key) && !slices.Contains(fleeting, kind) {
				place := strings.TrimSuffix(kind+" in "+namespace, " in ")
				names[place] = append(names[place], name)
			}
		}
		for _, place := range slices.Sorted(maps.Keys(names)) {
			slices.Sort(names[place])
			lines = append(lines, fmt.Sprintf("%d %s: %s", len(names[place]), place, abridge.Join(names[place], ", ")))
		}
		return lines
	}
	return Difference{
		Lost: pick(today, func(key string) bool { return backup.Revisions[key] == 0 }),
		Back: pick(backup, func(key string) bool { return today.Revisions[key] == 0 }),
		Older: pick(backup, func(key string) bool {
			return today.Revisions[key] != 0 && today.Revisions[key] != backup.Revisions[key]
		}),
	}
}
