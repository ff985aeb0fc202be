package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"orchd/engine/journal"
)

// Glance is History without the states and hosts, and much quicker.
func (r Run) Glance() (*journal.History, error) {
	if data, err := os.ReadFile(r.Journal()); err == nil {
		if records, sound := journal.Skim(data); sound {
			return journal.Fold(records), nil
		}
	}
	return r.History()
}

// Selection returns the run's --group and --limit. Most runs have neither, and their inputs are not parsed.
func (r Run) Selection() (groups []string, limit string) {
	data, _ := os.ReadFile(filepath.Join(r.dir, inputsFile)) // Whoever needs the inputs reports what is wrong with them.
	if bytes.Contains(data, []byte(`"groups":`)) || bytes.Contains(data, []byte(`"limit":`)) {
		if header, err := r.Header(); err == nil {
			return header.Groups, header.Limit
		}
	}
	return nil, ""
}

// ResultOn says whether the run has changed the host or failed on it, and is empty if neither. It parses nothing.
func (r Run) ResultOn(host string) journal.Result {
	data, _ := os.ReadFile(r.Journal()) // Whoever needs the journal reports what is wrong with it.
	name, _ := json.Marshal(host)       // A string never fails.
	// Only in host.finished does the result follow the host. A resume may have mended a failure, so the last one counts.
	failed := bytes.LastIndex(data, fmt.Appendf(nil, `"host":%s,"result":%q`, name, journal.Failed))
	changed := bytes.LastIndex(data, fmt.Appendf(nil, `"host":%s,"result":%q`, name, journal.Changed))
	switch {
	case failed > changed:
		return journal.Failed
	case changed >= 0:
		return journal.Changed
	}
	return ""
}
