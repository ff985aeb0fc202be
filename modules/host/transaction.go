package host

import (
	"context"
	_ "embed" // For the shell text.
	"fmt"
	"slices"
	"strconv"
	"time"

	"orchd/modules/ssh"
)

//go:embed sh/transaction.sh
var transactionScript string

// A Transaction is one call of the package manager: an install of valid packages, or without any an upgrade.
type Transaction struct {
	Install []Package
	// Except names what an upgrade leaves as it is.
	Except []string
	// Barred holds versions that the solver must do without.
	Barred []Package
	// Staged says that it is part of a change that is under way: the manager keeps its index, and its lock is waited for longer.
	Staged bool
}

// Resolve fails where Run would. It changes nothing but, if asked to, the package index.
func (t Transaction) Resolve(ctx context.Context, r Runner, refresh bool) (Resolution, error) {
	actions := "pending room resolve"
	if len(t.Install) > 0 {
		actions = "try_install room resolve"
	}
	lockWait := lookLockWait
	if t.Staged {
		lockWait = changeLockWait
	}
	found, err := rehearse(ctx, r, transactionScript+packageScript(actions, refresh)+describeSources, t.env(lockWait))
	if err != nil {
		return Resolution{}, err
	}
	for _, p := range t.Install {
		if !slices.Contains(found["pending"], p.Name) {
			return Resolution{}, fmt.Errorf("the package manager would not install %s; is it held, or only a name that another package provides?", p)
		}
	}
	return readResolution(found)
}

// Pending lists what an upgrade would change.
func (t Transaction) Pending(ctx context.Context, r Runner, refresh bool) ([]string, error) {
	found, err := ask(ctx, r, packageScript("pending", refresh), t.env(changeLockWait))
	if err != nil {
		return nil, fmt.Errorf("list the pending packages: %w", err)
	}
	return pendingNames(found), nil
}

// describeSources keeps the status of the command before it.
const describeSources = "status=$?\ndescribe_sources\nexit $status\n"

// Sources returns that of a Resolution as it is now.
func Sources(ctx context.Context, r Runner) (string, error) {
	found, err := ask(ctx, r, systemScript+transactionScript+describeSources, nil)
	return found.one("sources"), err
}

// Download fills the manager's cache, unless so many bytes would crowd the disk. It installs nothing.
func (t Transaction) Download(ctx context.Context, r Runner, bytes int64) error {
	env := t.env(changeLockWait)
	env["ORCHD_KIB"] = strconv.FormatInt(bytes>>10, 10)
	_, err := rehearse(ctx, r, transactionScript+packageScript("download", false), env)
	return err
}

// Run returns the manager's output.
func (t Transaction) Run(ctx context.Context, r Runner, refresh bool) (string, error) {
	action := "upgrade"
	if len(t.Install) > 0 {
		action = "install"
	}
	return Execute(ctx, r, ssh.Command{Script: packageScript(action, refresh), Env: t.env(changeLockWait)})
}

func (t Transaction) env(lockWait time.Duration) map[string]string {
	env := packageEnv(t.Except, lockWait)
	env["ORCHD_PACKAGES"], env["ORCHD_BARRED"] = joinPackages(t.Install, Package.String), joinPackages(t.Barred, Package.String)
	if t.Staged {
		env["ORCHD_STAGED"] = "yes"
	}
	return env
}
