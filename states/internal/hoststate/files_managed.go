package hoststate

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"orchd/engine/state"
	"orchd/states/internal/kit"
)

func filesManagedKind(m machines) kit.Kind {
	return kit.Kind{
		Name:          "files.managed",
		Doc:           "Does what file.managed does for each of a map of files.",
		Scope:         state.Targeted,
		Traits:        state.Login | state.Disrupts,
		SpecArguments: map[string]string{"files": "files"},
		New:           func() state.State { return &filesManaged{machines: m} },
	}
}

type filesManaged struct {
	Files map[string]managedEntry `yaml:"files" arg:"required" doc:"For each absolute path its content, mode and owner, as for file.managed, or absent: true to remove it."`

	machines machines
}

type managedEntry struct {
	Content *string      `yaml:"content"`
	Mode    *fs.FileMode `yaml:"mode"`
	Owner   string       `yaml:"owner"`
	// Absent wins over the others, since a group's entry is merged with the pillar's.
	Absent bool `yaml:"absent"`
}

// A fileStep is a file.managed or a file.absent.
type fileStep interface {
	state.State
	state.Validator
	state.Declarer
	state.FileChanger
	changer
}

func (f *filesManaged) each(yield func(path string, file fileStep) bool) {
	for _, path := range slices.Sorted(maps.Keys(f.Files)) {
		entry := f.Files[path]
		var file fileStep = &fileManaged{Path: path, Content: entry.Content, Mode: entry.Mode, Owner: entry.Owner, machines: f.machines}
		if entry.Absent {
			file = &fileAbsent{Path: path, machines: f.machines}
		}
		if !yield(path, file) {
			return
		}
	}
}

func (f *filesManaged) Validate() error {
	for path, file := range f.each {
		if entry := f.Files[path]; entry.Content == nil && !entry.Absent {
			return fmt.Errorf(`%s has no content; content: "" makes an empty file`, path)
		}
		if err := file.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func (f *filesManaged) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	due := state.Memo{}
	for path, file := range f.each {
		verdict, err := file.Check(ctx, call)
		if err != nil {
			return state.Verdict{}, err
		}
		if !verdict.Satisfied {
			due[path] = "due"
		}
	}
	if len(due) == 0 {
		return kit.Satisfied("the files are up to date")
	}
	return state.Verdict{Note: f.describe(due, "would write", "would remove"), Memo: due}, nil
}

func (f *filesManaged) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	for path, file := range f.each {
		if call.Memo[path] == "" {
			continue
		}
		if _, err := file.Apply(ctx, call); err != nil {
			return state.Outcome{}, err
		}
	}
	return state.Outcome{Changed: true, Note: f.describe(call.Memo, "wrote", "removed")}, nil
}

func (f *filesManaged) describe(due state.Memo, write, remove string) string {
	var written, removed []string
	for _, path := range slices.Sorted(maps.Keys(due)) {
		if f.Files[path].Absent {
			removed = append(removed, path)
		} else {
			written = append(written, path)
		}
	}
	return clauses(clause(write, written), clause(remove, removed))
}

func (f *filesManaged) StepTraits() (traits state.Traits) {
	for _, file := range f.each {
		traits |= file.StepTraits()
	}
	return traits
}
