package inventory

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"orchd/engine/document"
)

// The keys of a spec that an update applies.
const (
	SpecPackages = "packages"
	SpecFiles    = "files"
)

// mostDetails is how many packages, or files, get a digest of their own. Each is stored on every Node.
const mostDetails = 40

// EffectiveSpec returns the pillar's spec merged with the group's. The zero Group has the pillar's alone.
// Where packages or files are empty, they are left out.
func (g Group) EffectiveSpec(pillar *document.Node) *document.Node {
	spec := &document.Node{Type: document.Map}
	merged := document.Merge(document.Merge(spec, pillar.Get("spec")), g.Spec)
	for _, entry := range merged.Entries {
		if !isApplied(entry.Key) || !isEmpty(entry.Value) {
			spec.Entries = append(spec.Entries, entry)
		}
	}
	return spec
}

func isApplied(key string) bool { return key == SpecPackages || key == SpecFiles }

func isEmpty(n *document.Node) bool {
	return n.IsNull() || !n.IsScalar() && len(n.Entries)+len(n.Items) == 0
}

// SpecDigests has a digest of each part of a spec: of each key, and under "packages NAME" and
// "files PATH" of each package and file. Order, quotes and layout do not count.
// A short secret can be guessed from its digest, so digests are as secret as the spec.
func SpecDigests(spec *document.Node) map[string]string {
	digests := map[string]string{}
	for _, part := range spec.Entries {
		if isApplied(part.Key) {
			part.Value = normalized(part)
			for _, entry := range part.Value.Entries {
				if len(part.Value.Entries) <= mostDetails {
					digests[part.Key+" "+entry.Key] = digest(entry.Value)
				}
			}
		}
		digests[part.Key] = digest(part.Value)
	}
	return digests
}

const absentKey = "absent"

// IsAbsent reports whether a spec's entry for a package or a file says that it must not be there.
func IsAbsent(entry *document.Node) (absent bool) {
	_ = document.Decode(entry.Get(absentKey), &absent) // the kind that applies the entry reports its faults
	return absent
}

// PackageVersion returns the version in a spec's entry for a package, which is empty for any.
func PackageVersion(entry *document.Node) string {
	if version := entry.Get("version"); version != nil {
		return version.Text
	}
	return entry.Text
}

// normalized spells alike the packages, or files, that mean the same.
func normalized(part document.Entry) *document.Node {
	entries := slices.Clone(part.Value.Entries)
	for i, entry := range entries {
		if IsAbsent(entry.Value) {
			entries[i].Value = &document.Node{Type: document.Map, Entries: []document.Entry{{Key: absentKey, Value: document.Text("true")}}}
			continue
		}
		if part.Key == SpecPackages {
			entries[i].Value = document.Text(PackageVersion(entry.Value)) // no version is the empty one
			continue
		}
		file := &document.Node{Type: document.Map}
		for _, field := range entry.Value.Entries {
			if field.Value.IsNull() || field.Key == absentKey {
				continue
			}
			if field.Key == "mode" {
				field.Value = document.Text(strings.TrimLeft(field.Value.Text, "0o"))
			}
			file.Entries = append(file.Entries, field)
		}
		entries[i].Value = file
	}
	return &document.Node{Type: document.Map, Entries: entries}
}

func digest(n *document.Node) string {
	sum := sha256.New()
	writeCanonical(sum, n)
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// writeCanonical decides every recorded revision: to change it is to make every node stale.
func writeCanonical(w io.Writer, n *document.Node) {
	switch {
	case n.IsNull():
		fmt.Fprint(w, "~")
	case n.IsScalar():
		fmt.Fprintf(w, "%d:%s", len(n.Text), n.Text)
	case n.Type == document.List:
		fmt.Fprintf(w, "[%d ", len(n.Items))
		for _, item := range n.Items {
			writeCanonical(w, item)
		}
	default:
		values := make(map[string]*document.Node, len(n.Entries))
		for _, entry := range n.Entries {
			values[entry.Key] = entry.Value
		}
		fmt.Fprintf(w, "{%d ", len(values))
		for _, key := range slices.Sorted(maps.Keys(values)) {
			writeCanonical(w, document.Text(key))
			writeCanonical(w, values[key])
		}
	}
}
