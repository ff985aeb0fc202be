package queue

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
	"orchd/engine/store"
)

// A folder holds NUMBER.json for each request, and NUMBER.plan-HASH.json for each plan that it has had.
// The plans are apart because they may be large, and are read only when somebody looks at one.
type folder string

var requestFile = regexp.MustCompile(`^(\d+)\.json$`)

// load returns the requests, oldest first, and the highest number in use. A damaged file does not keep the server from a rescue.
func (f folder) load(warn func(error)) (records []*record, last int, err error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, 0, err
	}
	entries, err := os.ReadDir(string(f))
	for _, entry := range entries {
		match := requestFile.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		number, _ := strconv.Atoi(match[1]) // The ID is held against it below.
		last = max(last, number)
		switch r, err := store.Load[*record](filepath.Join(string(f), entry.Name())); {
		case errors.Is(err, journal.ErrNewerFormat):
			return nil, 0, err
		case err != nil:
			warn(err)
		case r.ID != strconv.Itoa(number):
			warn(fmt.Errorf("%s holds request %q", entry.Name(), r.ID))
		default:
			records = append(records, r)
		}
	}
	slices.SortFunc(records, func(a, b *record) int { return a.number() - b.number() })
	return records, last, err
}

func (f folder) save(r record) error {
	return store.Save(filepath.Join(string(f), r.ID+".json"), r)
}

// savePlan comes before the save of the request that names the plan.
func (f folder) savePlan(r Request, plan *view.Outline) error { return store.Save(f.planFile(r), plan) }

func (f folder) plan(r Request) (*view.Outline, error) {
	if r.PlanHash == "" {
		return nil, nil
	}
	return store.Load[*view.Outline](f.planFile(r))
}

func (f folder) planFile(r Request) string {
	return filepath.Join(string(f), fmt.Sprintf("%s.plan-%.12s.json", r.ID, r.PlanHash))
}
