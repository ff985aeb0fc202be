// Package catalog knows what may be run through the server. It is the only way from a client's words to the runner,
// and lets none of them become a path on the admin node or a command.
package catalog

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"orchd/cmd/orchd/internal/config"
	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/server/problem"
	"orchd/engine/diag"
	"orchd/states"
)

// These parameters name a file on the admin node. A backup is chosen from a list, and a key comes from the config's defaults.
const (
	BackupParam   = "backup"
	identityParam = "identity"
)

// A Catalog holds the built-in orchestrations but exec, and those that the config names.
type Catalog struct {
	runner   *runner.Runner
	files    map[string]string
	required []string
}

// New reads the config's orchestrations once, so that a fault in one stops the server's start.
func New(ctx context.Context, r *runner.Runner, settings config.Serve) (*Catalog, error) {
	c := &Catalog{runner: r, files: map[string]string{}, required: settings.Approval.Required}
	for _, builtin := range runner.Builtins() {
		c.files[builtin.Name] = runner.BuiltinPrefix + builtin.Name + ".yaml"
	}
	for name, path := range settings.Orchestrations {
		if c.files[name] != "" {
			return nil, fmt.Errorf("serve.orchestrations: %s is the name of a built-in one; give yours another", name)
		}
		if _, err := r.Describe(ctx, string(path)); err != nil {
			return nil, fmt.Errorf("serve.orchestrations.%s: %w", name, err)
		}
		c.files[name] = string(path)
	}
	delete(c.files, runner.Exec)
	for _, name := range c.required {
		if _, err := c.file(name); err != nil {
			return nil, fmt.Errorf("serve.approval.required: %w", err)
		}
	}
	return c, nil
}

// Names lists the orchestrations.
func (c *Catalog) Names() []string { return slices.Sorted(maps.Keys(c.files)) }

// coveredBy names, for a built-in, those whose approval it needs too, since it can do what they do.
var coveredBy = map[string][]string{"restore": {"rescue"}, "undo-rescue": {"rescue", "rollback"}}

// NeedsApproval reports whether the config wants a second operator for any of the names.
func (c *Catalog) NeedsApproval(names ...string) bool {
	return slices.ContainsFunc(c.required, func(required string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return name == required || slices.Contains(coveredBy[name], required) })
	})
}

func (c *Catalog) file(name string) (string, error) {
	if file, known := c.files[name]; known {
		return file, nil
	}
	return "", unknown("the server runs no orchestration called", name, c.Names())
}

func unknown(lead, name string, known []string) error {
	hint := diag.Suggest(name, known)
	if hint == "" && len(known) > 0 {
		hint = "there are: " + strings.Join(known, ", ")
	}
	return problem.New(http.StatusBadRequest, "%s", strings.TrimSuffix(fmt.Sprintf("%s %q; %s", lead, name, hint), "; "))
}

var runID = regexp.MustCompile(`^[a-z0-9-]*$`)

// Resolve checks an order, and returns it as the runner takes it. by is who asks.
func (c *Catalog) Resolve(ctx context.Context, order Order, by string) (runner.Request, error) {
	entry, err := c.describe(ctx, order.Orchestration)
	if err != nil {
		return runner.Request{}, err
	}
	var declared []string
	for _, param := range entry.Params {
		declared = append(declared, param.Name)
	}
	values := map[string]string{}
	for name, value := range order.Params {
		switch {
		case name == identityParam:
			err = problem.New(http.StatusBadRequest, "%s is a file on the admin node, so only the config's defaults can name it", name)
		case !slices.Contains(declared, name):
			err = unknown(order.Orchestration+" has no parameter", name, declared)
		case name == BackupParam && value != "":
			value, err = c.backupPath(ctx, value)
		case name == "run" && entry.Builtin && !runID.MatchString(value):
			err = problem.New(http.StatusBadRequest, "run must be the ID of a run")
		}
		if err != nil {
			return runner.Request{}, err
		}
		values[name] = value
	}
	if order.Orchestration == "maintenance-start" {
		values["by"] = by
	}
	// As with `orchd maintenance`, other hosts that are down do not make the run partial.
	if entry.Builtin && strings.HasPrefix(order.Orchestration, "maintenance-") && order.Limit == "" && values["target"] != "" {
		order.Limit = "L@" + values["target"]
	}
	return runner.Request{
		Orchestration: c.files[order.Orchestration], Args: Order{Params: values}.Args(),
		Selection: runner.Selection{Groups: order.Groups, Limit: order.Limit},
	}, nil
}

// Check finds the faults of an order that show without a cluster.
func (c *Catalog) Check(ctx context.Context, order Order) error {
	request, err := c.Resolve(ctx, order, "")
	if err != nil {
		return err
	}
	return c.runner.CheckParams(ctx, request)
}

func (c *Catalog) backupPath(ctx context.Context, name string) (string, error) {
	backups, err := c.runner.Backups(ctx)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(backups, func(b states.StoredBackup) bool { return b.Name == name }); i >= 0 {
		return backups[i].Path, nil
	}
	return "", problem.New(http.StatusBadRequest, "there is no backup called %q; give a name from the list of backups, not a path", name)
}
