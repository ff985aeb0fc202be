package hoststate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/host"
	"orchd/states/internal/kit"
	"orchd/states/internal/versionset"
)

func pkgInstalledKind(m machines) kit.Kind {
	return kit.Kind{
		Name:          "pkg.installed",
		Doc:           "Installs packages with apt, dnf or zypper.",
		Scope:         state.Targeted,
		Traits:        state.Login | state.Disrupts | state.RestartsControlPlane | state.LeavesReceipts | state.ChangesPackages,
		SpecArguments: map[string]string{"packages": "versions"},
		New:           func() state.State { return &pkgInstalled{machines: m} },
	}
}

type pkgInstalled struct {
	Names    []string                 `yaml:"names" arg:"short" doc:"Packages that must be installed, at any version."`
	Versions map[string]wantedVersion `yaml:"versions" doc:"Packages that must be installed, each at its version, be it older. apt needs the whole version, as in 4.3-2; an empty one means any. {absent: true} in its place removes the package, unless another needs it."`

	machines machines
}

type wantedVersion struct {
	Version string `yaml:"version" arg:"short"`
	Absent  bool   `yaml:"absent"`
}

// packages lists each package once; a version wins over a bare name.
func (p *pkgInstalled) packages() []host.Package {
	names := slices.AppendSeq(slices.Clone(p.Names), maps.Keys(p.Versions))
	slices.Sort(names)
	var packages []host.Package
	for _, name := range slices.Compact(names) {
		pkg := host.Package{Name: name}
		if wanted := p.Versions[name]; !wanted.Absent {
			pkg.Version = wanted.Version
		}
		packages = append(packages, pkg)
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

// differences returns the packages to install, and the names of those to remove.
func (p *pkgInstalled) differences(ctx context.Context, call *state.Call) (missing []host.Package, unwanted []string, err error) {
	all := p.packages()
	lacking, err := host.Missing(ctx, p.machines.connect(call.Host), all)
	for _, pkg := range all {
		switch absent, lacks := p.Versions[pkg.Name].Absent, slices.Contains(lacking, pkg); {
		case absent && !lacks:
			unwanted = append(unwanted, pkg.Name)
		case !absent && lacks:
			missing = append(missing, pkg)
		}
	}
	return missing, unwanted, err
}

func (p *pkgInstalled) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if len(p.packages()) == 0 {
		return kit.Satisfied("no packages are listed")
	}
	missing, unwanted, err := p.differences(ctx, call)
	if err != nil {
		return state.Verdict{}, err
	}
	if len(missing)+len(unwanted) == 0 {
		return kit.Satisfied("already installed")
	}
	var confined versionset.Confined
	if len(missing) > 0 {
		if confined, err = confine(ctx, p.machines, call, p, host.Transaction{Install: missing}); err != nil && !errors.Is(err, versionset.ErrUnknown) {
			return state.Verdict{}, err
		}
	}
	verdict, err := dueWithin(ctx, p.machines, call, confined, clauses(clause("would install", missing), clause("would remove", unwanted)))
	if err != nil {
		return state.Verdict{}, err
	}
	for _, pkg := range missing {
		verdict.Memo[memoMissing+pkg.Name] = "true"
	}
	if len(unwanted) > 0 {
		verdict.Memo[memoUnwanted] = strings.Join(unwanted, " ")
	}
	return verdict, nil
}

const (
	// memoMissing begins the memo's key for each package that Check missed. Naming any other to the manager would upgrade it.
	memoMissing  = "missing:"
	memoUnwanted = "unwanted"
)

func (p *pkgInstalled) Apply(ctx context.Context, call *state.Call) (outcome state.Outcome, err error) {
	wanted := slices.DeleteFunc(p.packages(), func(pkg host.Package) bool { return call.Memo[memoMissing+pkg.Name] == "" })
	unwanted := strings.Fields(call.Memo[memoUnwanted])
	// Installing comes first, so that a package can take over from one that others need.
	if outcome.Output, err = p.install(ctx, call, wanted); err != nil {
		return outcome, fmt.Errorf("install %s: %w", abridge.Join(wanted, ", "), err)
	}
	output, err := p.remove(ctx, call, unwanted)
	if outcome.Output += output; err != nil {
		return outcome, fmt.Errorf("remove %s: %w", abridge.Join(unwanted, ", "), err)
	}
	outcome.Changed = true
	kit.WarnAll(call, host.Warnings(outcome.Output))
	switch missing, left, err := p.differences(ctx, call); {
	case err != nil:
		return outcome, err
	case len(missing) > 0:
		return outcome, fmt.Errorf("the package manager succeeded, but %s is not installed; "+
			"is it held, or only a name that another package provides?", abridge.Join(missing, ", "))
	case len(left) > 0:
		return outcome, fmt.Errorf("%s is still installed; does another package of the list need it?", abridge.Join(left, ", "))
	}
	outcome.Note = clauses(clause("installed", wanted), clause("removed", unwanted))
	return outcome, nil
}

func (p *pkgInstalled) install(ctx context.Context, call *state.Call, packages []host.Package) (string, error) {
	if len(packages) == 0 {
		return "", nil
	}
	t, err := confineAgain(ctx, p.machines, call, p, host.Transaction{Install: packages})
	if err != nil {
		return "", err
	}
	return t.Run(ctx, keeper(call).Packages(repeatable{p.machines, call}, call.Key, "install", namesOf(packages)...), !t.Staged)
}

func (p *pkgInstalled) remove(ctx context.Context, call *state.Call, names []string) (string, error) {
	if len(names) == 0 {
		return "", nil
	}
	second := *call
	second.Key += "-remove" // a receipt of its own
	return host.Uninstall(ctx, keeper(call).Packages(repeatable{p.machines, &second}, second.Key, "remove", names...), names)
}
