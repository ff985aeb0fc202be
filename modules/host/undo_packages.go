package host

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchd/modules/ssh"
)

// A keptPackage is one that the run changed. A kernel can be installed in several versions at once.
type keptPackage struct {
	name, boot     string
	was, left, now []string
	upgraded       bool
	// lost says that an old version is neither saved nor in a repository.
	lost bool
	// doubtful says that the package manager was cut short, and that somebody else may have changed this one since.
	doubtful bool
	saved    []string
}

// packageList maps names to their sorted versions.
type packageList map[string][]string

func parseLists(lines []string) (map[string]packageList, error) {
	lists := map[string]packageList{}
	for _, line := range lines {
		title, encoded, _ := strings.Cut(line, " ")
		text, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return nil, err
		}
		lists[title] = packageList{}
		for _, entry := range slices.Sorted(strings.Lines(string(text))) {
			if words := strings.Fields(entry); len(words) == 2 {
				lists[title][words[0]] = append(lists[title][words[0]], words[1])
			}
		}
	}
	return lists, nil
}

func (u *Undo) parsePackages(found answer) error {
	lists, err := parseLists(found["list"])
	if err != nil {
		return err
	}
	changed, foreseen := map[string]*keptPackage{}, strings.Fields(strings.Join(found["foreseen"], " "))
	for i, call := range u.lists {
		before, after := lists[call.slot+".before"], lists[call.slot+".after"]
		if before == nil {
			return fmt.Errorf("the list of packages %s.before is missing", call.slot)
		}
		// The package manager was cut short, so the next look is the best that there is.
		unbounded := after == nil && i+1 == len(u.lists)
		if after == nil {
			if after = lists["now"]; i+1 < len(u.lists) {
				after = lists[u.lists[i+1].slot+".before"]
			}
		}
		for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
			if slices.Equal(before[name], after[name]) {
				continue
			}
			if changed[name] == nil {
				changed[name] = &keptPackage{name: name, boot: call.boot, was: before[name], now: lists["now"][name], saved: found["saved"]}
			}
			changed[name].left, changed[name].upgraded = after[name], call.verb == "upgrade"
			changed[name].doubtful = unbounded && !slices.ContainsFunc(foreseen, func(bare string) bool { return isPackage(name, bare) })
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		if p := changed[name]; !slices.Equal(p.was, p.left) {
			u.packages = append(u.packages, p)
		}
	}
	return nil
}

func (p *keptPackage) touched() bool {
	return !slices.Equal(p.now, p.was) && (p.doubtful || !slices.Equal(p.now, p.left))
}

// isPackage reports whether a listed name is the bare one, with or without its architecture.
func isPackage(listed, bare string) bool {
	return listed == bare || strings.HasPrefix(listed, bare+":") || strings.HasPrefix(listed, bare+".")
}

// bare is the name without apt's :ARCH. rpm's .ARCH cannot be told from a part of the name.
func (p *keptPackage) bare() string { return strings.Split(p.name, ":")[0] }

func without(versions, others []string) []string {
	return slices.DeleteFunc(slices.Clone(versions), func(v string) bool { return slices.Contains(others, v) })
}

// old lists NAME=VERSION for each version to install, and unwanted for each to remove.
func (p *keptPackage) old() []string { return p.requests(without(p.was, p.now)) }

func (p *keptPackage) unwanted() []string {
	if len(p.was) == 1 && len(p.now) == 1 {
		return nil // the old one replaces it
	}
	return p.requests(without(p.now, p.was))
}

func (p *keptPackage) requests(versions []string) (all []string) {
	for _, version := range versions {
		all = append(all, p.name+"="+version)
	}
	return all
}

// findOldPackages asks the repositories for those that were not saved.
func (u *Undo) findOldPackages(ctx context.Context, r Runner) error {
	unsaved := map[string]*keptPackage{}
	for _, p := range u.packages {
		for _, request := range p.old() {
			if !slices.Contains(p.saved, strings.Replace(request, "=", "_", 1)) {
				unsaved[request] = p
			}
		}
	}
	if len(unsaved) == 0 || u.Restored() {
		return nil
	}
	const script = `for old in $ORCHD_OLD; do "${manager}_offers" "${old%%=*}" "${old#*=}" >/dev/null 2>&1 </dev/null || echo "lost=$old"; done`
	found, err := ask(ctx, r, undoLibrary()+script, u.env(map[string]string{"ORCHD_OLD": strings.Join(slices.Sorted(maps.Keys(unsaved)), " ")}))
	for _, request := range found["lost"] {
		unsaved[request].lost = true
	}
	return err
}

// Uninstall removes the packages, which must be valid. It refuses to remove others that need them.
func Uninstall(ctx context.Context, r Runner, names []string) (string, error) {
	env := packageEnv(nil, changeLockWait)
	env["ORCHD_UNWANTED"] = strings.Join(names, " ")
	return Execute(ctx, r, ssh.Command{Script: undoLibrary() + "packages take_off\n", Env: env})
}

// UpgradesAgain reports whether Upgrade would install each of these versions. It refreshes the index.
func UpgradesAgain(ctx context.Context, r Runner, except []string, upgrades map[string]string) (bool, error) {
	pending, err := Pending(ctx, r, except, true)
	if err != nil {
		return false, err
	}
	names := slices.Sorted(maps.Keys(upgrades))
	for _, name := range names {
		if !slices.ContainsFunc(pending, func(bare string) bool { return isPackage(name, bare) }) {
			return false, nil
		}
	}
	env := packageEnv(nil, lookLockWait)
	env["ORCHD_NAMES"] = strings.Join(names, " ")
	const script = `for name in $ORCHD_NAMES; do echo "newest=$name $("${manager}_newest" "$name" 2>/dev/null </dev/null)"; done`
	found, err := ask(ctx, r, undoLibrary()+script, env)
	if err != nil {
		return false, fmt.Errorf("list the newest packages: %w", err)
	}
	return !slices.ContainsFunc(found["newest"], func(line string) bool {
		name, version, _ := strings.Cut(line, " ")
		return version != "" && strings.TrimPrefix(version, "0:") != strings.TrimPrefix(upgrades[name], "0:")
	}), nil
}
