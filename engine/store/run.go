package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"orchd/engine/compile"
	"orchd/engine/journal"
	"orchd/engine/pillar"
	"orchd/engine/state"
)

// version is the format of inputs.json, pillar.json, hosts-*.json and what Save writes. Every earlier one must stay readable.
const version = 1

const (
	inputsFile  = "inputs.json"
	pillarFile  = "pillar.json"
	journalFile = "journal.jsonl"
	liveFile    = "live"
	waitingFile = "waiting"
)

// Inputs are what a run's plan was compiled from. The plan itself may hold secrets, and is not stored.
type Inputs struct {
	Started time.Time       `json:"started"`
	Sources compile.Sources `json:"sources"`
	Args    []string        `json:"args,omitempty"`
	Hosts   []*state.Host   `json:"hosts"`
	Groups  []string        `json:"groups,omitempty"`
	Limit   string          `json:"limit,omitempty"`
	// Emergency says that the run could start while another was unfinished.
	Emergency bool `json:"emergency,omitempty"`
	// Lock is what the run holds while it is live.
	Lock compile.Lock `json:"lock,omitempty"`
	// After is the last run, from any machine, that had changed the cluster when this one began.
	// Under a local lock it may be several, with spaces between.
	After string `json:"after,omitempty"`
	// TakesBack is the run that this one rolls back.
	TakesBack string `json:"takes_back,omitempty"`
	// Diagnosed says that the hosts come from a diagnosis over SSH, as in a rescue.
	Diagnosed bool `json:"diagnosed,omitempty"`
	// PlanHash is that of the plan, which compiling the inputs again must yield.
	PlanHash string `json:"plan_hash"`
	Cluster  `json:"cluster"`
}

// Cluster says which cluster a run is about, and how it was reached.
type Cluster struct {
	// ID is the same for every kubeconfig of one cluster, and empty for plain SSH hosts.
	ID         string `json:"id,omitempty"`
	Config     string `json:"config,omitempty"`
	Kubeconfig string `json:"kubeconfig,omitempty"`
	Context    string `json:"context,omitempty"`
}

type versioned[T any] struct {
	Version int `json:"version"`
	Content T   `json:"content"`
}

// A Run is a stored run.
type Run struct {
	ID  string
	dir string
}

// Create stores a new run, whole or not at all.
func (s Store) Create(id string, inputs *Inputs, snapshot *pillar.Snapshot) (Run, error) {
	s.removeOldDrafts()
	draft := filepath.Join(s.runsDir(), ".draft-"+id)
	defer os.RemoveAll(draft)
	run := s.run(id)
	for _, step := range []func() error{
		func() error { return os.MkdirAll(draft, 0o700) },
		func() error { return writeJSON(filepath.Join(draft, inputsFile), inputs) },
		func() error { return writeJSON(filepath.Join(draft, pillarFile), snapshot) },
		func() error { return writeDurably(filepath.Join(draft, journalFile), nil) },
		func() error { return os.Rename(draft, run.dir) },
		func() error { return syncDir(s.runsDir()) },
	} {
		if err := step(); err != nil {
			return Run{}, fmt.Errorf("cannot store the run: %w", err)
		}
	}
	return run, nil
}

// removeOldDrafts removes what crashes have left, which holds secrets. A young draft may be another process's.
func (s Store) removeOldDrafts() {
	entries, _ := os.ReadDir(s.runsDir()) // There is no folder before the first run.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".draft") {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = os.RemoveAll(filepath.Join(s.runsDir(), entry.Name())) // The next run tries again.
		}
	}
}

// A Header is the small part of the Inputs that tells runs apart.
type Header struct {
	Groups    []string     `json:"groups"`
	Limit     string       `json:"limit"`
	Emergency bool         `json:"emergency"`
	Lock      compile.Lock `json:"lock"`
	TakesBack string       `json:"takes_back"`
	Diagnosed bool         `json:"diagnosed"`
	Cluster   `json:"cluster"`
}

// Header reads just that part of the inputs. It is nil with an error.
func (r Run) Header() (*Header, error) {
	header, err := readJSON[*Header](filepath.Join(r.dir, inputsFile))
	if err != nil {
		return nil, err
	}
	return header, nil
}

// Inputs reads what the run's plan was compiled from.
func (r Run) Inputs() (*Inputs, error) { return readJSON[*Inputs](filepath.Join(r.dir, inputsFile)) }

// Cluster reads just that part of the inputs.
func (r Run) Cluster() (Cluster, error) {
	inputs, err := readJSON[struct {
		Cluster `json:"cluster"`
	}](filepath.Join(r.dir, inputsFile))
	return inputs.Cluster, err
}

// Pillar reads the pillar as it was when the run began.
func (r Run) Pillar() (*pillar.Snapshot, error) {
	return readJSON[*pillar.Snapshot](filepath.Join(r.dir, pillarFile))
}

// Journal is the path of the run's journal.
func (r Run) Journal() string { return filepath.Join(r.dir, journalFile) }

// History folds the journal. Where that is damaged it returns the part before the damage, and an error.
func (r Run) History() (*journal.History, error) {
	records, err := journal.Read(r.Journal())
	return journal.Fold(records), err
}

// Claim marks the run as live until release is called or the process ends.
func (r Run) Claim() (release func(), err error) { return r.hold(liveFile) }

// MarkWaiting says, until release is called or the process ends, that the live run has given up its locks to wait.
func (r Run) MarkWaiting() (release func(), err error) { return r.hold(waitingFile) }

func (r Run) hold(file string) (release func(), err error) {
	lock := flock.New(filepath.Join(r.dir, file))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// Live reports whether a process is working on the run.
func (r Run) Live() bool { return r.held(liveFile) }

// Waiting reports whether that process has called MarkWaiting.
func (r Run) Waiting() bool { return r.held(waitingFile) }

func (r Run) held(file string) bool {
	lock := flock.New(filepath.Join(r.dir, file), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// CutDamage sets a damaged journal aside as journal.damaged, and keeps the records before the damage.
func (r Run) CutDamage() error {
	data, err := os.ReadFile(r.Journal())
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, size, err := journal.Parse(data)
	if _, damaged := errors.AsType[*journal.DamageError](err); !damaged {
		return err
	}
	if err := writeDurably(filepath.Join(r.dir, "journal.damaged"), data); err != nil {
		return err
	}
	// With this record a crash at the next instant cannot make the cut journal look resumable.
	cut, err := journal.Extend(data[:size], time.Now(), journal.Record{Event: journal.RunAborting})
	if err != nil {
		return err
	}
	return writeDurably(r.Journal(), cut)
}

// Save replaces a file of the state folder, whole or not at all, and gives it the format's version.
func Save[T any](path string, content T) error { return writeJSON(path, content) }

// Load reads what Save has written.
func Load[T any](path string) (T, error) { return readJSON[T](path) }

func writeJSON[T any](path string, content T) error {
	data, err := json.Marshal(versioned[T]{version, content})
	if err != nil {
		return err
	}
	return writeDurably(path, data)
}

func readJSON[T any](path string) (content T, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return content, err
	}
	var file versioned[json.RawMessage]
	if err := json.Unmarshal(data, &file); err != nil || file.Version < 1 || string(file.Content) == "null" {
		return content, fmt.Errorf("%s is damaged", path)
	}
	if file.Version > version {
		return content, fmt.Errorf("%s has format %d: %w", path, file.Version, journal.ErrNewerFormat)
	}
	if err := json.Unmarshal(file.Content, &content); err != nil {
		return content, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return content, nil
}

func writeDurably(path string, data []byte) error {
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
