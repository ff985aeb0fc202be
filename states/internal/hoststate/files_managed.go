package hoststate

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"orchd/engine/state"
	"orchd/modules/abridge"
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
	Files map[string]managedEntry `yaml:"files" arg:"required" doc:"For each absolute path its content, mode and owner, as for file.managed."`

	machines machines
}

type managedEntry struct {
	Content *string      `yaml:"content"`
	Mode    *fs.FileMode `yaml:"mode"`
	Owner   string       `yaml:"owner"`
}

func (f *filesManaged) each() []*fileManaged {
	var all []*fileManaged
	for _, path := range slices.Sorted(maps.Keys(f.Files)) {
		entry := f.Files[path]
		all = append(all, &fileManaged{Path: path, Content: entry.Content, Mode: entry.Mode, Owner: entry.Owner})
	}
	return all
}

func (f *filesManaged) Validate() error {
	for _, file := range f.each() {
		if file.Content == nil {
			return fmt.Errorf(`%s has no content; content: "" makes an empty file`, file.Path)
		}
		if err := file.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func (f *filesManaged) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	due, paths := state.Memo{}, []string{}
	for _, file := range f.each() {
		differences, err := file.file().Differences(ctx, f.machines.connect(call.Host))
		if err != nil {
			return state.Verdict{}, err
		}
		if len(differences) > 0 {
			due[file.Path], paths = "due", append(paths, file.Path)
		}
	}
	if len(due) == 0 {
		return kit.Satisfied("the files are up to date")
	}
	return state.Verdict{Note: "would write " + abridge.Join(paths, ", "), Memo: due}, nil
}

func (f *filesManaged) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	var written []string
	for _, file := range f.each() {
		if call.Memo[file.Path] == "" {
			continue
		}
		if err := file.file().Write(ctx, f.machines.connect(call.Host)); err != nil {
			return state.Outcome{}, err
		}
		written = append(written, file.Path)
	}
	return state.Outcome{Changed: true, Note: "wrote " + abridge.Join(written, ", ")}, nil
}

func (f *filesManaged) StepTraits() (traits state.Traits) {
	for _, file := range f.each() {
		traits |= file.StepTraits()
	}
	return traits
}
