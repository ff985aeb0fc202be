package kube

import (
	"context"
	"encoding/json"
	"errors"
)

const (
	// RolledBackAnnotation names the last run that was rolled back on a Node. The host itself knows what that run did.
	RolledBackAnnotation = "orchd.io/rolled-back"

	formerAnnotation = "orchd.io/former-record"
)

// recordAnnotations are those that an update writes.
var recordAnnotations = []string{revisionAnnotation, partsAnnotation, dirtyAnnotation, updatedAnnotation, RequestAnnotation}

// A formerRecord is a host's record as it was before a run. It is kept as an annotation, so the JSON names are a stored format.
type formerRecord struct {
	Run string `json:"run"`
	// Annotations is nil once they have been put back.
	Annotations map[string]string `json:"annotations"`
}

func parseFormer(annotations map[string]string) (former formerRecord) {
	_ = json.Unmarshal([]byte(annotations[formerAnnotation]), &former) // a damaged one counts as absent
	return former
}

func (f formerRecord) encode() *string {
	text, _ := json.Marshal(f) // strings always encode
	return new(string(text))
}

// A RecordEdit decides on a change from the annotations as they are.
type RecordEdit func(annotations map[string]string) RecordChange

// KeptFor makes the change, and keeps the record as it was before the run's first.
func (change RecordChange) KeptFor(run string) RecordEdit {
	return func(annotations map[string]string) RecordChange {
		if former := parseFormer(annotations); former.Run == run && former.Annotations != nil {
			return change
		}
		former := formerRecord{Run: run, Annotations: map[string]string{}}
		for _, name := range recordAnnotations {
			if value, found := annotations[name]; found {
				former.Annotations[name] = value
			}
		}
		both := RecordChange{formerAnnotation: former.encode()}
		for name, value := range change {
			both[name] = value
		}
		return both
	}
}

// RollingBack records that the run's changes are being taken back.
func RollingBack(run string) RecordEdit {
	return func(map[string]string) RecordChange { return RecordChange{RolledBackAnnotation: &run} }
}

// RolledBack puts back the record from before the run. The host no longer counts as having that spec if
// the rollback was not whole, or if a later run has written the record.
func RolledBack(run string, whole bool) RecordEdit {
	return func(annotations map[string]string) RecordChange {
		former, change := parseFormer(annotations), RecordChange{}
		if former.Run == run && former.Annotations != nil {
			for _, name := range recordAnnotations {
				if value, found := former.Annotations[name]; found {
					change[name] = &value
				} else if name != RequestAnnotation { // one that came since still stands
					change[name] = nil
				}
			}
			change[formerAnnotation] = formerRecord{Run: run}.encode()
		}
		if former.Run > run || former.Run == run && !whole {
			change[dirtyAnnotation] = new("true")
		}
		return change
	}
}

// EditRecord changes the record of a host: on its Node, or in the ledger if it has none and needs none.
func (c *Client) EditRecord(ctx context.Context, host string, mustBeNode bool, edit RecordEdit) error {
	err := c.editNode(ctx, host, func(node Node, patch *nodePatch) error {
		for name, value := range edit(node.Annotations) {
			patch.Metadata.Annotations[name] = value
		}
		return nil
	})
	if mustBeNode || !errors.Is(err, ErrNotFound) {
		return err
	}
	return c.editLedgerRecord(ctx, host, edit)
}
