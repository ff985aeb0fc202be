// Package store keeps runs in the state folder, and lets one process at a time change them.
//
//	lock                   held by the live run
//	hosts-HASH.json        the hosts of one cluster, as last discovered
//	serve/                 the requests, logins and audit log of `orchd serve`
//	runs/ID/inputs.json    what the plan was compiled from, less the pillar
//	runs/ID/pillar.json    the pillar snapshot, secrets included
//	runs/ID/journal.jsonl  what happened
//	runs/ID/packages/      the package versions that each host was offered
//	runs/ID/live           locked while a process works on the run
//	runs/ID/waiting        locked while that process waits for a window, with no other lock
package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"orchd/engine/diag"
)

// ErrLocked says that another process holds the state folder.
var ErrLocked = errors.New("another orchd holds the state folder")

// ErrNoRun says that no run has the ID that was asked for.
var ErrNoRun = errors.New("no such run")

// A Store is a state folder. It need not exist until it is locked.
type Store struct{ Dir string }

// Lock takes the state folder until unlock is called or the process ends.
func (s Store) Lock() (unlock func(), err error) {
	if err := os.MkdirAll(s.runsDir(), 0o700); err != nil {
		return nil, fmt.Errorf("state folder: %w", err)
	}
	lock := flock.New(filepath.Join(s.Dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("state folder: %w", err)
	}
	if !locked {
		return nil, ErrLocked
	}
	return func() { _ = lock.Close() }, nil
}

// Identity tells this state folder from every other, on any machine. The folder must be locked.
func (s Store) Identity() (string, error) {
	path := filepath.Join(s.Dir, "identity")
	token, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		token = []byte(rand.Text())
		err = writeDurably(path, token)
	}
	if err != nil {
		return "", fmt.Errorf("state folder: %w", err)
	}
	// A copy of the folder has the same token, but not the same file lock.
	machine, err := os.Hostname()
	if err != nil {
		return "", err
	}
	dir, err := filepath.EvalSymlinks(s.Dir)
	if err != nil {
		return "", err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s:%s:%.8s", machine, dir, token), nil
}

// NewID returns the ID of a run that starts now. It sorts after every stored one, whatever the clock did.
func (s Store) NewID(now time.Time) (string, error) {
	runs, err := s.Runs()
	if err != nil {
		return "", err
	}
	const layout = "20060102-150405"
	now = now.UTC().Truncate(time.Second)
	if len(runs) > 0 {
		newest := runs[0].ID
		if last, err := time.Parse(layout, newest[:min(len(layout), len(newest))]); err == nil && !now.After(last) {
			now = last.Add(time.Second)
		}
	}
	return now.Format(layout) + "-" + strings.ToLower(rand.Text()[:4]), nil
}

// Runs returns the runs, newest first.
func (s Store) Runs() ([]Run, error) {
	runs, _, err := s.list()
	return runs, err
}

// Strays returns the paths of the folders among the runs that are no run.
func (s Store) Strays() []string {
	_, strays, _ := s.list() // Runs reports the error.
	return strays
}

var idPattern = regexp.MustCompile(`^\d{8}-\d{6}-[a-z0-9]{4}`)

func (s Store) list() (runs []Run, strays []string, err error) {
	entries, err := os.ReadDir(s.runsDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("state folder: %w", err)
	}
	for _, entry := range slices.Backward(entries) {
		switch run := s.run(entry.Name()); {
		case !entry.IsDir() || strings.HasPrefix(run.ID, "."):
		case run.isStray():
			strays = append(strays, run.dir)
		default:
			runs = append(runs, run)
		}
	}
	return runs, strays, nil
}

// isStray is true of a copy, such as ID.bak. A folder with a run's name is a run even if it is empty, and then a damaged one.
func (r Run) isStray() bool {
	if id := idPattern.FindString(r.ID); id != "" {
		return id != r.ID
	}
	_, err := os.Stat(filepath.Join(r.dir, inputsFile))
	return err != nil
}

// Remove deletes a run. A crash leaves it whole, or a draft that a later run clears away. The folder must be locked.
func (s Store) Remove(run Run) error {
	draft := filepath.Join(s.runsDir(), ".draft-"+run.ID)
	if err := os.Rename(run.dir, draft); err != nil {
		return err
	}
	return os.RemoveAll(draft)
}

// Find returns the run with that ID, or the only one whose ID begins or ends so. "last" is the newest.
func (s Store) Find(id string) (Run, error) {
	runs, err := s.Runs()
	if err != nil {
		return Run{}, err
	}
	if id == "last" && len(runs) > 0 {
		return runs[0], nil
	}
	var ids, matches []string
	for _, run := range runs {
		ids = append(ids, run.ID)
		if strings.HasPrefix(run.ID, id) || strings.HasSuffix(run.ID, id) {
			matches = append(matches, run.ID)
		}
	}
	switch {
	case len(matches) == 1:
		return s.run(matches[0]), nil
	case len(matches) > 1:
		return Run{}, fmt.Errorf("%w: %q could be %s", ErrNoRun, id, strings.Join(matches[:min(5, len(matches))], " or "))
	}
	hint := diag.Suggest(id, ids)
	if hint == "" {
		hint = "`orchd runs` lists them"
	}
	return Run{}, fmt.Errorf("%w in %s: %q; %s", ErrNoRun, s.Dir, id, hint)
}

// Get returns the run with exactly that ID. Unlike Find, it does not list the others.
func (s Store) Get(id string) (run Run, found bool) {
	if id == "" || idPattern.FindString(id) != id {
		return Run{}, false
	}
	info, err := os.Stat(s.run(id).dir)
	return s.run(id), err == nil && info.IsDir()
}

func (s Store) runsDir() string { return filepath.Join(s.Dir, "runs") }

func (s Store) run(id string) Run { return Run{ID: id, dir: filepath.Join(s.runsDir(), id)} }
