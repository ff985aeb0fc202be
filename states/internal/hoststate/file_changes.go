package hoststate

import (
	"cmp"
	"context"
	"slices"

	"orchd/engine/state"
	"orchd/modules/host"
)

// mostShown is the size of the largest file whose difference a plan shows.
const mostShown = 256 << 10

func (f *fileManaged) FileChanges(ctx context.Context, call *state.Call) ([]state.FileChange, error) {
	file, conn := f.file(), f.machines.connect(call.Host)
	differences, err := file.Differences(ctx, conn)
	if err != nil || len(differences) == 0 {
		return nil, err
	}
	present, err := host.ReadPresent(ctx, conn, f.Path, mostShown)
	change := state.FileChange{Path: f.Path, Old: (*state.FileVersion)(present), New: &state.FileVersion{}}
	if len(file.Content) <= mostShown {
		change.New.Content = &file.Content
	}
	if present == nil || slices.Contains(differences, "mode") {
		change.New.Mode = cmp.Or(file.Mode, "644")
	}
	if present == nil || slices.Contains(differences, "owner") {
		change.New.Owner = file.Owner
	}
	return []state.FileChange{change}, err
}

// FileChanges does not read the content: nothing says which of it is secret.
func (f *fileAbsent) FileChanges(ctx context.Context, call *state.Call) ([]state.FileChange, error) {
	if exists, err := host.Exists(ctx, f.machines.connect(call.Host), f.Path); !exists {
		return nil, err
	}
	return []state.FileChange{{Path: f.Path, Old: &state.FileVersion{}}}, nil
}

func (f *filesManaged) FileChanges(ctx context.Context, call *state.Call) (all []state.FileChange, err error) {
	for _, file := range f.each {
		changes, err := file.FileChanges(ctx, call)
		if err != nil {
			return nil, err
		}
		all = append(all, changes...)
	}
	return all, nil
}
