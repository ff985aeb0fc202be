package kube

import (
	"context"
	"encoding/json"
	"strings"
	"time"
)

const (
	// RequestAnnotation is how an operator asks for the update of a Node. Its value may say why.
	RequestAnnotation = "orchd.io/needs-update"

	revisionAnnotation = "orchd.io/spec-revision"
	partsAnnotation    = "orchd.io/spec-parts"
	dirtyAnnotation    = "orchd.io/spec-dirty"
	updatedAnnotation  = "orchd.io/updated"

	// recordTopic is where the ledger keeps the same annotations for a host that is no Node.
	recordTopic = "record"
)

// A Record is what the cluster remembers of a host's updates.
type Record struct {
	Revision Revision
	// Dirty says that an update has since begun to apply another spec.
	Dirty bool
	// Updated is zero if orchd never updated the host.
	Updated time.Time
	// Requested says that an operator asks for an update, and Request is what they wrote.
	Requested bool
	Request   string
	// RolledBack is the last run that was rolled back on the host.
	RolledBack string
}

// Record reads the Node's annotations. One that is damaged counts as absent.
func (n Node) Record() Record { return parseRecord(n.Annotations) }

// Record returns that of a host that is no Node.
func (l Ledger) Record(host string) (Record, error) {
	var annotations map[string]string
	err := l.read(ledgerKey(recordTopic, host), &annotations)
	return parseRecord(annotations), err
}

func parseRecord(annotations map[string]string) Record {
	var record Record
	_ = json.Unmarshal([]byte(annotations[partsAnnotation]), &record.Revision)
	record.Revision.ID = annotations[revisionAnnotation]
	record.RolledBack = annotations[RolledBackAnnotation]
	_, record.Dirty = annotations[dirtyAnnotation]
	record.Updated, _ = time.Parse(time.RFC3339, annotations[updatedAnnotation])
	if request, found := annotations[RequestAnnotation]; found && !strings.EqualFold(request, "false") {
		record.Requested, record.Request = true, request
	}
	return record
}

// A RecordChange is a set of annotations to write. A nil one is removed.
type RecordChange map[string]*string

// Dirtied records that the host may no longer have its revision.
func Dirtied() RecordChange { return RecordChange{dirtyAnnotation: new("true")} }

// Adopted records that the host has the revision, and nothing else.
func Adopted(revision Revision) RecordChange {
	if revision.ID == "" {
		return RecordChange{revisionAnnotation: nil, partsAnnotation: nil, dirtyAnnotation: nil}
	}
	parts, _ := json.Marshal(revision) // strings always encode
	return RecordChange{revisionAnnotation: &revision.ID, partsAnnotation: new(string(parts)), dirtyAnnotation: nil}
}

// Updated records a validated update, which also answers an operator's request.
func Updated(revision Revision, at time.Time) RecordChange {
	change := Adopted(revision)
	change[updatedAnnotation] = new(at.UTC().Truncate(time.Millisecond).Format(time.RFC3339Nano))
	change[RequestAnnotation] = nil
	return change
}

// RecordOnNode changes a Node's record in one patch. The error is ErrNotFound if there is no such Node.
func (c *Client) RecordOnNode(ctx context.Context, name string, change RecordChange) error {
	return c.editNode(ctx, name, func(_ Node, patch *nodePatch) error {
		patch.Metadata.Annotations = change
		return nil
	})
}

// RecordInLedger changes the record of a host that is no Node.
func (c *Client) RecordInLedger(ctx context.Context, host string, change RecordChange) error {
	return c.editLedgerRecord(ctx, host, func(map[string]string) RecordChange { return change })
}

func (c *Client) editLedgerRecord(ctx context.Context, host string, edit RecordEdit) error {
	ledger, err := persist(ctx, c.timing.outage, func() (Ledger, error) { return c.Ledger(ctx) })
	if err != nil {
		return err
	}
	key, annotations := ledgerKey(recordTopic, host), map[string]string{}
	if ledger.read(key, &annotations) != nil || annotations == nil {
		annotations = map[string]string{} // a damaged entry is replaced
	}
	for name, value := range edit(annotations) {
		if delete(annotations, name); value != nil {
			annotations[name] = *value
		}
	}
	return c.writeLedger(ctx, key, annotations)
}
