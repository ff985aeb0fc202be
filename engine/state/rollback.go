package state

import "context"

// Lasting says what no rollback takes back of steps with these traits.
func Lasting(has func(Traits) bool) (all []string) {
	for _, entry := range []struct {
		traits Traits
		what   string
	}{
		{RunsScripts, "what scripts do"},
		{ChangesPackages, "what the packages' own scripts do"},
		{Erases, "a folder that is removed"},
		{UpgradesControlPlane | UpgradesKubelet, "the Kubernetes version"},
		{Joins | RemovesMember | RemovesNode | Wipes | Recreates, "a machine that is joined, removed or rebuilt"},
	} {
		if has(entry.traits) {
			all = append(all, entry.what)
		}
	}
	return all
}

// A FileChanger is a State that can tell `orchd plan` how it would change files.
type FileChanger interface {
	FileChanges(ctx context.Context, call *Call) ([]FileChange, error)
}

// A FileChange holds secrets. Old is nil for a new file, and New for one that is removed.
type FileChange struct {
	Path     string
	Old, New *FileVersion
}

// A FileVersion is a file before or after a change.
type FileVersion struct {
	// Content is nil if it is too large to show.
	Content *string
	// Mode and Owner are empty in New where they do not change.
	Mode, Owner string
}
