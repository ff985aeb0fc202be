package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"orchd/modules/ssh"
)

// UpdaterFact is the fact that names transactional-update, rpm-ostree, bootc or update-engine on a host
// whose root is read-only. Other hosts lack it.
const UpdaterFact = "updater"

// Deployments names the system that runs and the one that a reboot starts. A system keeps its name when it boots.
type Deployments struct {
	Booted, Next string
	// Locked is one that is staged, but that a reboot would throw away.
	Locked string
}

// Staged reports whether a reboot starts another system.
func (d Deployments) Staged() bool { return d.Next != d.Booted }

// ReadDeployments asks the updater of a host that has one.
func ReadDeployments(ctx context.Context, r Runner) (Deployments, error) {
	// rpm-ostree's status lists every package of every deployment.
	result, err := r.Run(ctx, ssh.Command{Script: systemScript + deploymentsScript, OutputLimit: 16 << 20})
	if err != nil {
		return Deployments{}, err
	}
	found := parseAnswer(result.Stdout)
	updater, status := found.one(UpdaterFact), strings.Join(found["status"], "\n")
	var d Deployments
	switch {
	case result.Status != 0:
		err = &ExitError{result}
	case updater == "transactional-update":
		d = Deployments{Booted: snapshotIn(found.one("mount")), Next: snapshotIn(status)}
	case updater == "rpm-ostree":
		d, err = parseRpmOstree(status)
	case updater == "bootc":
		d, err = parseBootc(status)
	case updater == "update-engine":
		d = parseUpdateEngine(found.one("version"), parseAnswer(status))
	default:
		return d, errors.New("the host has no updater for a read-only root")
	}
	if err == nil && (d.Booted == "" || d.Next == "") {
		err = errors.New("its answer does not say")
	}
	if err != nil {
		return d, fmt.Errorf("ask %s what is booted and what is staged: %w", updater, err)
	}
	return d, nil
}

// Stage has the updater prepare the newest system for the next boot, and returns its output.
// Only transactional-update can leave out the exceptions and Kubernetes.
func Stage(ctx context.Context, r Runner, except []string) (string, error) {
	return Execute(ctx, r, ssh.Command{Script: packageScript("stage", true), Env: packageEnv(except, changeLockWait)})
}

var snapshotPattern = regexp.MustCompile(`\.snapshots/(\d+)/snapshot`)

func snapshotIn(text string) string {
	if m := snapshotPattern.FindStringSubmatch(text); m != nil {
		return "snapshot " + m[1]
	}
	return ""
}

type ostreeDeployment struct {
	Checksum, Version string
	Serial            int
	Booted            bool
	Locked            bool `json:"finalization-locked"`
}

func (d ostreeDeployment) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s (%.12s.%d)", d.Version, d.Checksum, d.Serial))
}

// The deployments are listed in the order of the boot menu.
func parseRpmOstree(text string) (d Deployments, err error) {
	var status struct{ Deployments []ostreeDeployment }
	err = json.Unmarshal([]byte(text), &status)
	for _, deployment := range slices.Backward(status.Deployments) {
		if deployment.Locked {
			d.Locked = deployment.String()
			continue
		}
		if d.Next = deployment.String(); deployment.Booted {
			d.Booted = d.Next
		}
	}
	return d, err
}

type bootcEntry struct {
	Image        *struct{ Version, ImageDigest string }
	DownloadOnly bool
}

func (e *bootcEntry) String() string {
	if e == nil || e.Image == nil {
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf("%s (%.19s)", e.Image.Version, e.Image.ImageDigest))
}

func parseBootc(text string) (d Deployments, err error) {
	var host struct {
		Status struct {
			Booted, Staged, Rollback *bootcEntry
			RollbackQueued           bool
		}
	}
	err = json.Unmarshal([]byte(text), &host)
	status := host.Status
	d.Booted, d.Next = status.Booted.String(), status.Booted.String()
	if status.RollbackQueued {
		d.Next = status.Rollback.String()
	}
	if status.Staged != nil && status.Staged.DownloadOnly {
		d.Locked = status.Staged.String()
	} else if status.Staged != nil {
		d.Next = status.Staged.String()
	}
	return d, err
}

func parseUpdateEngine(version string, status answer) Deployments {
	d := Deployments{Booted: "version " + version}
	switch status.one("CURRENT_OP") {
	case "": // The client succeeds even if the engine gave no answer.
	case "UPDATE_STATUS_UPDATED_NEED_REBOOT":
		d.Next = "version " + status.one("NEW_VERSION")
	default:
		d.Next = d.Booted
	}
	return d
}

// Fulfils reports whether the host now runs what was next before a reboot.
func (d Deployments) Fulfils(before Deployments) bool {
	// An update server need not tell the engine the version.
	if strings.HasPrefix(before.Next, "version 0.0.0") {
		return d.Booted != before.Booted
	}
	return d.Booted == before.Next
}
