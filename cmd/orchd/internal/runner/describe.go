package runner

import (
	"cmp"
	"context"
	"strings"

	"orchd/engine/compile"
	"orchd/engine/pillar"
	"orchd/orch"
)

// A Description is what an orchestration does and takes. The config's defaults stand in for the file's own.
type Description struct {
	Text   string
	Params []compile.Param
}

// Describe reads an orchestration, and contacts nothing.
func (r *Runner) Describe(ctx context.Context, orchestration string) (Description, error) {
	return call(ctx, r, func(w *workspace) (Description, error) {
		o, err := compile.Load(orchestration, orch.Files, w.config.Hooks, w.catalog)
		if err != nil {
			return Description{}, err
		}
		defaults, _ := w.defaultsFor(o) // A plan reports their faults.
		params, values := o.Params(), map[string]string{}
		for _, arg := range defaults {
			name, value, _ := strings.Cut(arg, "=")
			values[name] = value
		}
		for i, param := range params {
			params[i].Required = param.Required && values[param.Name] == ""
			values[param.Name] = cmp.Or(values[param.Name], param.Default)
		}
		masker := w.offlineMasker(ctx, values)
		for i, param := range params {
			params[i].Default = masker.Mask(values[param.Name])
		}
		return Description{Text: o.Description(), Params: params}, nil
	})
}

// CheckParams holds a request's parameters against its orchestration, and contacts nothing.
func (r *Runner) CheckParams(ctx context.Context, request Request) error {
	_, err := call(ctx, r, func(w *workspace) (none struct{}, _ error) {
		o, err := compile.Load(request.Orchestration, orch.Files, w.config.Hooks, w.catalog)
		if err != nil {
			return none, err
		}
		return none, w.bind(&job{Request: request, orchestration: o})
	})
	return err
}

// Masker hides the secrets among params, and those of the pillar's files, where there is no plan to do so.
func (r *Runner) Masker(ctx context.Context, params map[string]string) (*pillar.Masker, error) {
	return call(ctx, r, func(w *workspace) (*pillar.Masker, error) { return w.offlineMasker(ctx, params), nil })
}

func (w *workspace) offlineMasker(ctx context.Context, params map[string]string) *pillar.Masker {
	options := w.config.PillarOptions()
	options.Offline = true
	snapshot, err := pillar.Load(ctx, options)
	if err != nil { // The names of the secrets are known even so.
		snapshot, _ = pillar.Load(ctx, pillar.Options{Secrets: options.Secrets})
	}
	return snapshot.MaskerWith(params)
}
