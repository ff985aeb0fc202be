package hoststate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/states/internal/kit"
	"orchd/states/internal/versionset"
)

// A packageStep is a step that calls the package manager.
type packageStep interface {
	state.State
	// key tells it from the host's other steps, and is the same on other hosts. It is stored with the run.
	key() string
	// transaction returns what it would ask for now, if anything.
	transaction(ctx context.Context, call *state.Call) (t host.Transaction, due bool, err error)
}

// memoBarred is the memo's key for the versions that are not the run's. It is there only in a step that the run's versions govern.
const memoBarred = "barred"

func (p *pkgUpgraded) key() string {
	return strings.Join(append([]string{"upgrade"}, p.Except...), " -")
}

func (p *pkgUpgraded) transaction(_ context.Context, call *state.Call) (host.Transaction, bool, error) {
	return host.Transaction{Except: p.Except}, !hasUpdater(call.Host), nil
}

func (p *pkgInstalled) key() string { return fmt.Sprint("install ", p.packages()) }

func (p *pkgInstalled) transaction(ctx context.Context, call *state.Call) (host.Transaction, bool, error) {
	if len(p.packages()) == 0 {
		return host.Transaction{}, false, nil
	}
	missing, _, err := p.differences(ctx, call)
	return host.Transaction{Install: missing}, len(missing) > 0, err
}

// confine fails with versionset.ErrUnknown where the step is free to take what is offered.
func confine(ctx context.Context, m machines, call *state.Call, step packageStep, t host.Transaction) (versionset.Confined, error) {
	if call.Run.ID == "" {
		return versionset.Confined{}, versionset.ErrUnknown
	}
	return m.versions(call.Run).Confine(ctx, m.connect(call.Host), call.Host, step.key(), t)
}

// dueWithin is dueOnce, and hands Apply what confine has found.
func dueWithin(ctx context.Context, m machines, call *state.Call, confined versionset.Confined, note string) (state.Verdict, error) {
	verdict, err := dueOnce(ctx, m, call, note)
	if err != nil || !confined.Staged {
		return verdict, err
	}
	words := make([]string, len(confined.Barred))
	for i, p := range confined.Barred {
		words[i] = p.String()
	}
	verdict.Memo[memoBarred] = strings.Join(words, " ")
	kit.WarnAll(call, confined.Warnings)
	return verdict, nil
}

func namesOf(packages []host.Package) []string {
	names := make([]string, len(packages))
	for i, p := range packages {
		names[i] = p.Name
	}
	return names
}

// confineAgain is for Apply. The index may have moved since an earlier attempt, but that may also have left the solver unable to answer.
func confineAgain(ctx context.Context, m machines, call *state.Call, step packageStep, t host.Transaction) (host.Transaction, error) {
	barred, staged := call.Memo[memoBarred]
	if staged && call.Repeat {
		confined, err := confine(ctx, m, call, step, t)
		if err == nil || errors.Is(err, versionset.ErrWithdrawn) {
			return confined.Transaction, err
		}
	}
	t.Staged = staged
	for word := range strings.FieldsSeq(barred) {
		name, version, _ := strings.Cut(word, "=")
		t.Barred = append(t.Barred, host.Package{Name: name, Version: version})
	}
	return t, nil
}
