package kube

import (
	"maps"
	"testing"
	"time"
)

func TestARecordIsPutBack(t *testing.T) {
	before := map[string]string{revisionAnnotation: "old", RequestAnnotation: "please"}
	update := Updated(Revision{ID: "new"}, time.Now())
	for name, c := range map[string]struct {
		edits    []RecordEdit
		revision string
		dirty    bool
	}{
		"twice":             {[]RecordEdit{Dirtied().KeptFor("a"), update.KeptFor("a"), RolledBack("a", true), RolledBack("a", true)}, "old", false},
		"in part":           {[]RecordEdit{update.KeptFor("a"), RolledBack("a", false)}, "old", true},
		"after a later run": {[]RecordEdit{update.KeptFor("a"), update.KeptFor("b"), RolledBack("a", true)}, "new", true},
		"never written":     {[]RecordEdit{update.KeptFor("a"), RolledBack("b", true)}, "new", false},
	} {
		annotations := maps.Clone(before)
		for _, edit := range c.edits {
			for key, value := range edit(annotations) {
				if delete(annotations, key); value != nil {
					annotations[key] = *value
				}
			}
		}
		if got := parseRecord(annotations); got.Revision.ID != c.revision || got.Dirty != c.dirty || got.Requested != (c.revision == "old") {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
