package discover

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"orchd/engine/document"
	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm"
	"orchd/modules/ssh"
	"orchd/states"
	"orchd/states/site"
)

// An Audit asks discovery for a closer look, which costs a worker no further round trip, and holds what that has found.
type Audit struct {
	Certificates, Drift bool
	// DriftIsStale makes drift a reason for an update.
	DriftIsStale bool
	Pillar       *document.Node
	Patches      string

	// Hosts is by name, and lacks those that could not be inspected.
	Hosts map[string]*HostAudit
	// Unpublished says in what kubeadm's ConfigMaps differ from the pillar, and NoConfiguration why they are of no use.
	Unpublished     []string
	NoConfiguration error

	trips sync.Map // a host's name to its last *sharedTrip
}

// A HostAudit is what an Audit has found beside the host's own Drift.
type HostAudit struct {
	Certificates []kubeadm.Certificate
	// RunsEtcd says that it has etcd's manifest.
	RunsEtcd bool
	// Unreadable is why some may be missing.
	Unreadable error
	// EditedFiles are those of the spec that no longer are as it says.
	EditedFiles []string
	// EditedSettings says that mending the Drift would lose a hand edit.
	EditedSettings bool
}

// The parts of the script, and so of what it prints.
const (
	inspectPart = iota
	certificatesPart
	kubeletPart
	filesPart
	parts

	partMark = "\n--- orchd: next part ---\n"
)

// A sharedTrip adds an Audit's scripts to the first command, and takes what they print off its output.
type sharedTrip struct {
	host.Runner
	scripts, printed [parts]string
	made             bool
}

// share returns the Runner with which to inspect a host.
func (a *Audit) share(r host.Runner, h *state.Host, wanted Wanted) host.Runner {
	if a == nil {
		return r
	}
	trip := &sharedTrip{Runner: r}
	if a.Certificates {
		trip.scripts[certificatesPart] = kubeadm.CertificatesScript
	}
	if a.Drift {
		trip.scripts[kubeletPart], trip.scripts[filesPart] = states.DriftScript(a.Patches), wanted.filesScript()
	}
	a.trips.Store(h.Name, trip)
	return trip
}

func (t *sharedTrip) Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
	if t.made {
		return t.Runner.Run(ctx, cmd)
	}
	t.made, cmd.OutputLimit = true, 4<<20
	cmd.Script = "(\n" + cmd.Script + "\n) || exit\n"
	for _, script := range t.scripts[inspectPart+1:] {
		cmd.Script += "printf %s " + ssh.Quote(partMark) + "\n(:\n" + script + "\n) 2>/dev/null\n"
	}
	cmd.Script += "exit 0\n"
	result, err := t.Runner.Run(ctx, cmd)
	copy(t.printed[:], strings.SplitN(result.Stdout, partMark, parts))
	result.Stdout = t.printed[inspectPart]
	return result, err
}

// judge fills in the Audit, and the hosts' drift and facts. The hosts must have their roles, goals and histories.
func (a *Audit) judge(ctx context.Context, s *site.Site, findings []*finding) {
	if a == nil {
		return
	}
	var finder states.DriftFinder
	if _, noCluster := s.Kube(); a.Drift && noCluster == nil {
		if finder, a.NoConfiguration = states.NewDriftFinder(ctx, s, a.Pillar.JSON(), a.Patches); a.NoConfiguration == nil {
			a.Unpublished = finder.Unpublished()
		}
	}
	a.Hosts = map[string]*HostAudit{}
	var group errgroup.Group
	group.SetLimit(concurrency)
	for _, f := range findings {
		if f.report == nil {
			continue
		}
		found := &HostAudit{RunsEtcd: f.hasManifest()}
		trip, _ := a.trips.LoadAndDelete(f.host.Name)
		a.Hosts[f.host.Name], f.printed = found, trip.(*sharedTrip).printed
		found.Certificates, found.Unreadable = kubeadm.ParseCertificates(f.printed[certificatesPart])
		f.noteCertificates(found.Certificates)
		if !a.Drift {
			continue
		}
		found.EditedFiles = f.editedFiles()
		group.Go(func() error {
			a.noteDrift(ctx, finder, f, found)
			return nil
		})
	}
	_ = group.Wait() // each failure is in its host
}

func (a *Audit) noteDrift(ctx context.Context, finder states.DriftFinder, f *finding, found *HostAudit) {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	h, err := f.host, a.NoConfiguration
	if h.Node && err == nil {
		h.Drift, found.EditedSettings, err = finder.Find(ctx, h, f.printed[kubeletPart])
	}
	if h.Node && err != nil {
		h.DriftUnknown = err.Error()
	}
	if a.DriftIsStale {
		f.drift = found.Describe(h)
	}
}

// Describe lists all of a host's drift.
func (found *HostAudit) Describe(h *state.Host) (drift []string) {
	for _, path := range found.EditedFiles {
		drift = append(drift, path+" is not as the spec says")
	}
	return append(drift, h.Drift...)
}

func drifted(f *finding) (reason, unknown string) {
	if len(f.drift) == 0 {
		return "", ""
	}
	return "drift: " + strings.Join(f.drift, "; "), ""
}

// noteCertificates gives a host the facts certificates_left and api_server_names.
func (f *finding) noteCertificates(certificates []kubeadm.Certificate) {
	facts := map[string]string{}
	var first time.Time
	for _, c := range certificates {
		if c.Name != "" && (first.IsZero() || c.Expires.Before(first)) {
			first = c.Expires
			facts["certificates_left"] = fmt.Sprintf("%.0fs", c.Expires.Sub(f.now).Seconds())
		}
		if c.Name == "apiserver" {
			facts["api_server_names"] = strings.Join(c.Hosts(), " ")
		}
	}
	f.host.Facts = overlay(f.host.Facts, facts)
}

// PillarAtFault reports whether it is the pillar, and not the cluster, that keeps drift from being found.
func (a *Audit) PillarAtFault() bool { return errors.Is(a.NoConfiguration, state.ErrPermanent) }
