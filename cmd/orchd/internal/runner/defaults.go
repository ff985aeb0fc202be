package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"orchd/engine/compile"
	"orchd/engine/diag"
)

// bind gives the job its parameters: those of the request, and then the config's defaults.
// The defaults become arguments, so the run stores them and a later edit of the config cannot change it.
func (w *workspace) bind(j *job) (err error) {
	defaults, faults := w.defaultsFor(j.orchestration)
	for _, arg := range defaults {
		name, _, _ := strings.Cut(arg, "=")
		if !slices.ContainsFunc(j.Args, func(given string) bool { return strings.HasPrefix(given, name+"=") }) {
			j.Args = append(slices.Clip(j.Args), arg)
		}
	}
	if j.params, err = j.orchestration.Bind(j.Args); err == nil {
		j.needs = j.orchestration.Needs(j.params)
	}
	// What status does not call drift, no run may take for a hand edit.
	if usual := w.usualPatches(); err == nil && j.needs.Drift && usual != "" && !slices.ContainsFunc(j.Args, namesPatches) {
		if params, unfit := j.orchestration.Bind(append(slices.Clip(j.Args), "patches="+usual)); unfit == nil {
			j.Args, j.params, j.needs = append(slices.Clip(j.Args), "patches="+usual), params, j.orchestration.Needs(params)
		}
	}
	if unused, _ := w.defaultsUnder("roll", j.orchestration); len(unused) > 0 && j.orchestration.Name() != "roll" {
		w.warn(fmt.Sprintf("defaults.roll does not apply to %s; write %s under defaults.%[1]s", j.orchestration.Name(), strings.Join(unused, " and ")))
	}
	for _, slip := range w.misnamedDefaults(j.orchestration) {
		if j.needs.Takeover { // An emergency does not wait for another orchestration's defaults to be mended.
			w.warn(slip.String())
		} else {
			faults = append(faults, slip)
		}
	}
	return joinFaults(err, faults.Err())
}

func namesPatches(arg string) bool { return strings.HasPrefix(arg, "patches=") }

// defaultsFor returns the orchestration's good defaults as name=value, and the faults of the others.
func (w *workspace) defaultsFor(o *compile.Orchestration) (args []string, faults diag.List) {
	return w.defaultsUnder(o.Name(), o)
}

func (w *workspace) defaultsUnder(name string, o *compile.Orchestration) (args []string, faults diag.List) {
	bindFaults := func(args ...string) diag.List {
		_, err := o.Bind(args)
		list, _ := errors.AsType[diag.List](err)
		return list
	}
	for _, section := range w.config.Defaults {
		if section.Name() != name {
			continue
		}
		unrelated := bindFaults() // such as a required parameter that is missing
		for _, param := range section.Params {
			arg := param.Name + "=" + param.Value
			own := slices.DeleteFunc(bindFaults(arg), func(d diag.Diagnostic) bool { return slices.Contains(unrelated, d) })
			if len(own) == 0 {
				args = append(args, arg)
			}
			for _, fault := range own {
				faults.AddHint(param.Pos, fault.Hint, "%s", fault.Summary)
			}
		}
	}
	return args, faults
}

// misnamedDefaults finds names that look like a slip for a built-in's, or for o's. Any other may be that of a user's file.
func (w *workspace) misnamedDefaults(o *compile.Orchestration) (faults diag.List) {
	if len(w.config.Defaults) == 0 {
		return nil
	}
	known := []string{o.Name()}
	for _, builtin := range Builtins() {
		known = append(known, builtin.Name)
	}
	for _, section := range w.config.Defaults {
		name := section.Name()
		if name != section.Key || slices.Contains(known, name) {
			continue
		}
		if i := slices.IndexFunc(known, func(meant string) bool { return resembles(strings.ToLower(name), meant) }); i >= 0 {
			faults.AddHint(section.Pos, fmt.Sprintf("did you mean %q? For a file of your own, write %s.yaml", known[i], name),
				"defaults: no built-in orchestration is called %q", name)
		}
	}
	return faults
}
