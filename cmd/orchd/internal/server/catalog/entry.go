package catalog

import (
	"context"
	"strings"

	"orchd/cmd/orchd/internal/runner"
)

// An Entry describes one orchestration.
type Entry struct {
	Name          string  `json:"name"`
	Description   string  `json:"description"`
	Builtin       bool    `json:"builtin"`
	NeedsApproval bool    `json:"needs_approval"`
	Params        []Param `json:"params"`
	// Error says why the file cannot be read now.
	Error string `json:"error,omitempty"`
}

// A Param is one that a client may give.
type Param struct {
	Name        string   `json:"name"`
	Type        string   `json:"type"`
	Default     string   `json:"default"`
	Required    bool     `json:"required"`
	Description string   `json:"description"`
	Enum        []string `json:"enum,omitempty"`
}

// Entries describes them all. One that is broken does not hide the others.
func (c *Catalog) Entries(ctx context.Context) (entries []Entry) {
	for _, name := range c.Names() {
		entries = append(entries, c.Entry(ctx, name))
	}
	return entries
}

// Entry describes one, as its file and the config are now.
func (c *Catalog) Entry(ctx context.Context, name string) Entry {
	entry, err := c.describe(ctx, name)
	if err != nil {
		entry.Error = err.Error()
	}
	return entry
}

func (c *Catalog) describe(ctx context.Context, name string) (Entry, error) {
	entry := Entry{Name: name, NeedsApproval: c.NeedsApproval(name), Params: []Param{}}
	file, err := c.file(name)
	if err != nil {
		return entry, err
	}
	described, err := c.runner.Describe(ctx, file)
	entry.Description, entry.Builtin = described.Text, strings.HasPrefix(file, runner.BuiltinPrefix)
	for _, param := range described.Params {
		if param.Name != identityParam && (name != "maintenance-start" || param.Name != "by") {
			entry.Params = append(entry.Params, Param(param))
		}
	}
	return entry, err
}
