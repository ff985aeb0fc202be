package document

import "slices"

// Merge lays over on top of base, and modifies neither. Maps are merged key by key, in base's
// order; anything else is replaced. A Null leaves a Map as it is, so that a section whose lines
// were all commented out erases nothing.
func Merge(base, over *Node) *Node {
	switch {
	case over == nil:
		return base
	case base == nil || base.Type != Map:
		return over
	case over.Type == Null:
		return base
	case over.Type != Map:
		return over
	}
	entries := slices.Clone(base.Entries)
	index := make(map[string]int, len(entries))
	for i, entry := range entries {
		index[entry.Key] = i
	}
	for _, entry := range over.Entries {
		if i, ok := index[entry.Key]; ok {
			entry.Value = Merge(entries[i].Value, entry.Value)
			entries[i] = entry
		} else {
			entries = append(entries, entry)
		}
	}
	return &Node{Type: Map, Entries: entries, Pos: over.Pos}
}
