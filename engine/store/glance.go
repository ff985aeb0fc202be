package store

import (
	"bytes"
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
