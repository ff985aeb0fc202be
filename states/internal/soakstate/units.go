package soakstate

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/ssh"
)

//go:embed units.sh
var unitsScript string

const (
	// mostPeers is how many untouched Nodes the canary's units are compared with.
	mostPeers   = 3
	readTimeout = 10 * time.Second
)

// vital holds the units that must not even restart.
var vital = []string{"kubelet.service", "containerd.service", "crio.service", "cri-docker.service"}

type unit struct {
	active, sub, invocation string
	enabled                 bool
	// restarts counts those that systemd made by itself.
	restarts int
}

func (u unit) runs() bool   { return u.active == "active" || u.active == "reloading" }
func (u unit) failed() bool { return u.active == "failed" || u.sub == "auto-restart" }

// A reading is a host's services at one moment.
type reading struct {
	boot  string
	units map[string]unit
}

func readUnits(ctx context.Context, runner host.Runner) (r reading, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	result, err := runner.Run(ctx, ssh.Command{Script: unitsScript, OutputLimit: 1 << 20})
	if err == nil && result.Status != 0 {
		err = &host.ExitError{Result: result}
	}
	if err != nil {
		return r, fmt.Errorf("its units cannot be read: %w", err)
	}
	r.units = map[string]unit{}
	for paragraph := range strings.SplitSeq(result.Stdout, "\n\n") {
		said := map[string]string{}
		for line := range strings.Lines(paragraph) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			said[key] = value
		}
		restarts, _ := strconv.Atoi(said["NRestarts"]) // an old systemd does not count
		if r.boot = cmp.Or(r.boot, said["Boot"]); said["Id"] != "" {
			r.units[said["Id"]] = unit{said["ActiveState"], said["SubState"], said["InvocationID"], said["UnitFileState"] == "enabled", restarts}
		}
	}
	if r.boot == "" || len(r.units) == 0 {
		return r, errors.New("its units cannot be read: systemctl names none")
	}
	return r, nil
}

// A unitWatch finds what happens to the canary's services between two looks.
type unitWatch struct {
	canary host.Runner
	peers  []host.Runner
	words  func(ctx context.Context, unit string) string
	// excused reports whether the unit was failing before the change.
	excused func(unit string) bool

	last reading
	// elsewhere is what the peers said when they were last asked. One that cannot be read excuses nothing.
	elsewhere []reading
	asked     time.Time
	// stopped holds the services that have ended by themselves during the soak.
	stopped map[string]bool
}

// newUnitWatch prefers peers of the canary's own role and group.
func newUnitWatch(call *state.Call, changed func(node string) bool, runner func(*state.Host) host.Runner) *unitWatch {
	unlike := func(h *state.Host) (n int) {
		if !slices.Equal(h.Roles, call.Host.Roles) {
			n += 2
		}
		if h.Group != call.Host.Group {
			n++
		}
		return n
	}
	peers := slices.DeleteFunc(slices.Clone(call.Run.Hosts), func(h *state.Host) bool {
		return !h.Node || h.Down != "" || h.LoginError != "" || h.Unfinished || changed(h.Name)
	})
	slices.SortStableFunc(peers, func(a, b *state.Host) int { return unlike(a) - unlike(b) })
	w := &unitWatch{canary: runner(call.Host), stopped: map[string]bool{}}
	for _, h := range peers[:min(len(peers), mostPeers)] {
		w.peers = append(w.peers, runner(h))
	}
	return w
}

func (w *unitWatch) onAnyPeer(ctx context.Context, name string, such func(unit) bool) bool {
	if time.Since(w.asked) > longestRest {
		w.elsewhere = nil
		for _, peer := range w.peers {
			if r, err := readUnits(ctx, peer); err == nil {
				w.elsewhere = append(w.elsewhere, r)
			}
		}
		w.asked = time.Now()
	}
	return slices.ContainsFunc(w.elsewhere, func(r reading) bool { return such(r.units[name]) })
}

func (w *unitWatch) failsElsewhereToo(ctx context.Context, name string) bool {
	return w.onAnyPeer(ctx, name, unit.failed)
}

func (w *unitWatch) look(ctx context.Context) error {
	now, err := readUnits(ctx, w.canary)
	if err != nil {
		return err
	}
	before := w.last
	if w.last = now; before.boot != "" && before.boot != now.boot {
		return kube.Hopeless(errors.New("it has rebooted"))
	}
	for _, name := range vital {
		if was, is := before.units[name], now.units[name]; was.runs() && (!is.runs() || is.invocation != was.invocation) {
			return kube.Hopeless(w.fault(name, "%s has not stayed up"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before.units)) {
		was, is := before.units[name], now.units[name]
		// A login's prompt restarts whenever somebody leaves.
		if is.restarts > was.restarts && !strings.Contains(name, "getty") && !w.excused(name) &&
			!w.onAnyPeer(ctx, name, func(u unit) bool { return u.restarts > 0 }) {
			return w.fault(name, "systemd had to restart %s, as it has not on untouched Nodes")
		}
		w.stopped[name] = !is.runs() && !is.failed() && (w.stopped[name] || was.runs() && was.enabled)
	}
	for _, name := range slices.Sorted(maps.Keys(w.stopped)) {
		if w.stopped[name] && !now.units[name].runs() && w.onAllPeers(ctx, name) {
			return w.fault(name, "%s has stopped, and runs on the untouched Nodes")
		}
	}
	return nil
}

func (w *unitWatch) onAllPeers(ctx context.Context, name string) bool {
	return !w.onAnyPeer(ctx, name, func(u unit) bool { return !u.runs() }) && len(w.elsewhere) > 0
}

func (w *unitWatch) fault(name, format string) error {
	return worded{fmt.Errorf(format, name), func(ctx context.Context) string { return w.words(ctx, name) }}
}
