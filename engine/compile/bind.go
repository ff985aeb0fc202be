package compile

import (
	"maps"
	"slices"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/internal/expr"
)

// Params holds the parameters that were given, as they were typed. A run stores it.
type Params map[string]string

// Needs is what a run must know before it discovers the hosts.
type Needs struct {
	// Packages asks discovery for each host's pending packages.
	Packages bool
	// Drift asks how each host differs from its configuration; Patches is the folder of kubeadm's patches that is part of that.
	Drift   bool
	Patches string
	// Certificates asks when each host's certificates expire.
	Certificates bool
	// Rollback, unless it is nil, asks which hosts hold the changes of that run. Empty means the last to change any.
	Rollback *string
	// Diagnosis, unless it is nil, asks over SSH what is wrong with the cluster, in place of a discovery.
	Diagnosis *Diagnosis
	// Upgrade, unless it is nil, asks for the route to a version of Kubernetes.
	Upgrade *Upgrade
	// NoHosts says that the run is about none, so nothing is discovered.
	NoHosts bool
	// PillarOptional says that a missing pillar does not hold the run up.
	PillarOptional bool
	// Takeover says that an unfinished run that is no longer live does not hold it up either.
	Takeover bool
	Lock     Lock
}

type discovery struct {
	Packages     bool       `yaml:"packages"`
	Drift        bool       `yaml:"drift"`
	Patches      string     `yaml:"patches"`
	Certificates bool       `yaml:"certificates"`
	Rollback     *string    `yaml:"rollback"`
	Diagnosis    *Diagnosis `yaml:"diagnosis"`
	Upgrade      *Upgrade   `yaml:"upgrade"`
	Hosts        *bool      `yaml:"hosts"`
}

// Diagnosis holds the arguments of one. Restore asks for the route back to the backup, and Undo for that back to before a run.
type Diagnosis struct {
	Fenced   []string `yaml:"fenced"`
	Backup   string   `yaml:"backup"`
	Identity string   `yaml:"identity"`
	Restore  bool     `yaml:"restore"`
	Undo     string   `yaml:"undo"`
}

// Upgrade names a release or a minor version. With Chain the route goes through the minor versions before it.
type Upgrade struct {
	Version string `yaml:"version" arg:"required"`
	Chain   bool   `yaml:"chain"`
}

// Bind checks arguments of the form name=value. Only whether a host exists is left to Compile.
func (o *Orchestration) Bind(args []string) (Params, error) {
	var faults diag.List
	params := Params{}
	for _, arg := range args {
		name, value, ok := strings.Cut(arg, "=")
		if _, repeated := params[name]; !ok {
			faults.Add(diag.Pos{}, "argument %q is not of the form name=value", arg)
		} else if repeated {
			faults.Add(diag.Pos{}, "parameter %q is given twice", name)
		} else {
			params[name] = value
		}
	}
	values, found := o.values(params)
	faults.Append(found)
	_, found = o.needs(values)
	faults.Append(found)
	if o.maxDown != nil {
		if _, onlyParams := o.maxDown.Params(); onlyParams {
			_, found = evaluateMaxDown(o.maxDown, paramScope(values))
			faults.Append(found)
		}
	}
	if err := faults.Err(); err != nil {
		return nil, err
	}
	return params, nil
}

// Needs answers for parameters that Bind has accepted.
func (o *Orchestration) Needs(params Params) Needs {
	values, _ := o.values(params)
	needs, _ := o.needs(values)
	return needs
}

func (o *Orchestration) needs(values expr.Record) (Needs, diag.List) {
	var wanted discovery
	node, faults := o.discover.Node(paramScope(values))
	faults.Append(document.Decode(node, &wanted))
	if wanted.Diagnosis != nil && o.lock != LockLocal {
		faults.Add(diag.Pos{File: o.main}, "a diagnosis needs `lock: local`")
	}
	return Needs{
		Diagnosis: wanted.Diagnosis, Upgrade: wanted.Upgrade, NoHosts: wanted.Hosts != nil && !*wanted.Hosts,
		Packages: wanted.Packages, Drift: wanted.Drift, Patches: wanted.Patches, Certificates: wanted.Certificates, Rollback: wanted.Rollback,
		PillarOptional: o.emergency, Takeover: o.emergency, Lock: o.lock,
	}, faults
}

func paramScope(values expr.Record) *expr.Scope {
	return expr.NewScope(expr.World{}).WithParams(values)
}

// values gives every parameter its typed value.
func (o *Orchestration) values(params Params) (expr.Record, diag.List) {
	var faults diag.List
	if len(o.states) == 0 {
		faults.AddHint(diag.Pos{File: o.main}, "include its steps from a state of another file", "the file has no states to run")
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if names := o.paramNames(); !slices.Contains(names, name) {
			faults.AddHint(diag.Pos{}, suggestOrList(name, names, "parameters"), "%s has no parameter %q", o.Name(), name)
		}
	}
	values := expr.Record{}
	for _, declared := range o.params {
		var value expr.Value
		text, given := params[declared.Name]
		if given {
			value = expr.Of(text)
		}
		var err error
		if values[declared.Name], err = declared.accept(value); err == nil {
			continue
		}
		hint := ""
		if !given {
			hint = "add " + declared.Name + "=" + strings.ToUpper(declared.Type)
		}
		faults.AddHint(diag.Pos{}, hint, "%v", err)
	}
	return values, faults
}
