package hoststate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/host"
	"orchd/states/internal/kit"
)

func pkgInstalledKind(m machines) kit.Kind {
	return kit.Kind{
		Name:          "pkg.installed",
		Doc:           "Installs packages with apt, dnf or zypper.",
		Scope:         state.Targeted,
		Traits:        state.Login | state.Disrupts | state.RestartsControlPlane | state.LeavesReceipts,
		SpecArguments: map[string]string{"packages": "versions"},
		New:           func() state.State { return &pkgInstalled{machines: m} },
	}
}

type pkgInstalled struct {
	Names    []string          `yaml:"names" arg:"short" doc:"Packages that must be installed, at any version."`
	Versions map[string]string `yaml:"versions" doc:"Packages that must be installed, each at its version, be it older. apt needs the whole version, as in 4.3-2; an empty one means any."`

	machines machines
}

// packages lists each package once; a version wins over a bare name.
func (p *pkgInstalled) packages() []host.Package {
	names := slices.AppendSeq(slices.Clone(p.Names), maps.Keys(p.Versions))
	slices.Sort(names)
	var packages []host.Package
	for _, name := range slices.Compact(names) {
		packages = append(packages, host.Package{Name: name, Version: p.Versions[name]})
	}
	return packages
}

func (p *pkgInstalled) Validate() error {
	if p.Names == nil && p.Versions == nil {
		return errors.New("give names or versions")
	}
	for _, pkg := range p.packages() {
		if pkg.IsKubernetes() {
			return fmt.Errorf("%s changes only in a Kubernetes upgrade, never through pkg.installed", pkg.Name)
		}
		if err := pkg.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func (p *pkgInstalled) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if len(p.packages()) == 0 {
		return kit.Satisfied("no packages are listed")
	}
	missing, err := host.Missing(ctx, p.machines.connect(call.Host), p.packages())
	if err != nil {
		return state.Verdict{}, err
	}
	if len(missing) == 0 {
		return kit.Satisfied("already installed")
	}
	verdict, err := dueOnce(ctx, p.machines, call, "would install "+abridge.Join(missing, ", "))
	if err != nil {
		return state.Verdict{}, err
	}
	for _, pkg := range missing {
		verdict.Memo[memoMissing+pkg.Name] = "true"
	}
	return verdict, nil
}

// memoMissing begins the memo's key for each package that Check missed. Naming any other to the manager would upgrade it.
const memoMissing = "missing:"

func (p *pkgInstalled) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	wanted := slices.DeleteFunc(p.packages(), func(pkg host.Package) bool { return call.Memo[memoMissing+pkg.Name] == "" })
	output, err := host.Install(ctx, repeatable{p.machines, call}, wanted)
	outcome := state.Outcome{Output: output}
	if err != nil {
		return outcome, fmt.Errorf("install %s: %w", abridge.Join(wanted, ", "), err)
	}
	outcome.Changed = true
	missing, err := host.Missing(ctx, p.machines.connect(call.Host), p.packages())
	if err != nil {
		return outcome, err
	}
	if len(missing) > 0 {
		return outcome, fmt.Errorf("the package manager succeeded, but %s is not installed; "+
			"is it held, or only a name that another package provides?", abridge.Join(missing, ", "))
	}
	outcome.Note = "installed " + abridge.Join(wanted, ", ")
	return outcome, nil
}
