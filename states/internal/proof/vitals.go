package proof

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/ssh"
)

// Vitals are what a host says of itself at one moment. What it cannot tell is zero.
type vitals struct {
	bootID string
	// now is by the host's clock.
	now     time.Time
	booting bool
	// noForwarding says that net.ipv4.ip_forward is 0.
	noForwarding bool
	// kubelet is nil where systemd does not run it.
	kubelet  *unit
	runtimes []*unit
	failed   []string
	// restarted holds the other services that run, and that systemd has restarted.
	restarted []*unit
	// disks maps a mount point to the percentage of its blocks or inodes in use, whichever is more.
	disks map[string]int
	// alive holds the IDs of the containers that have a process.
	alive map[string]bool
	// manifests maps each file of a static pod to when it changed.
	manifests  map[string]time.Time
	components []component
	// settings is nil unless the kubelet runs.
	settings *settings
}

type unit struct {
	name, active, sub string
	// restarts counts those that systemd made by itself.
	restarts int
	started  time.Time
}

func (u *unit) running() bool { return u.active == "active" || u.active == "reloading" }

// A component is the newest container of a control plane's static pod.
type component struct{ name, pod, container string }

func (p *Prover) vitals(ctx context.Context, h *state.Host) (*vitals, error) {
	found, err := p.ask(ctx, h, nil, "vitals")
	if errors.Is(err, ssh.ErrHostKey) {
		return nil, kube.Hopeless(err)
	}
	if err != nil {
		return nil, err
	}
	v := &vitals{
		bootID: found.one("boot_id"), failed: found["failed"], booting: slices.Contains([]string{"initializing", "starting"}, found.one("system")),
		disks: map[string]int{}, alive: map[string]bool{}, manifests: map[string]time.Time{}, settings: readSettings(found),
	}
	v.noForwarding = found.one("forwarding") == "0"
	if now := seconds(found.one("now")); now > 0 {
		v.now = time.Unix(0, 0).Add(now)
	}
	for _, line := range found["unit"] {
		if u := v.parseUnit(line, found); u != nil && u.name == "kubelet" {
			v.kubelet = u
		} else if u != nil {
			v.runtimes = append(v.runtimes, u)
		}
	}
	for _, line := range found["restarted"] {
		if u := v.parseUnit(line, found); u != nil {
			v.restarted = append(v.restarted, u)
		}
	}
	for _, line := range found["disk"] {
		used, mount, _ := strings.Cut(line, " ")
		percent, _ := strconv.Atoi(used) // the script lets only digits through
		v.disks[mount] = max(v.disks[mount], percent)
	}
	for _, id := range found["alive"] {
		v.alive[id] = true
	}
	for _, line := range found["manifest"] {
		changed, name, _ := strings.Cut(line, " ")
		v.manifests[name] = time.Unix(0, 0).Add(seconds(changed))
	}
	for _, line := range found["component"] {
		if f := strings.Fields(line); len(f) == 3 {
			v.components = append(v.components, component{f[0], f[1], f[2]})
		}
	}
	return v, nil
}

func (v *vitals) parseUnit(line string, found answer) *unit {
	var u unit
	var microseconds int64
	if _, err := fmt.Sscan(line, &u.name, &u.active, &u.sub, &u.restarts, &microseconds); err != nil {
		return nil
	}
	if microseconds > 0 && !v.now.IsZero() {
		u.started = v.now.Add(time.Duration(microseconds)*time.Microsecond - seconds(found.one("uptime")))
	}
	return &u
}

// restartedWithin names the services that run only between two crashes.
func (v *vitals) restartedWithin(age time.Duration, restarts int) (names []string) {
	for _, u := range v.restarted {
		if u.restarts >= restarts && v.younger(u.started, age) {
			names = append(names, u.name)
		}
	}
	return names
}

// seconds reads a decimal number of them. A `date` without nanoseconds prints letters after the point.
func seconds(text string) time.Duration {
	number, _ := strconv.ParseFloat(strings.TrimRight(text, ".%N"), 64) // else zero, which means unknown
	return time.Duration(number * float64(time.Second))
}

// younger reports whether something began less than age ago. A time that is unknown, or from before the clock was set back, is not.
func (v *vitals) younger(began time.Time, age time.Duration) bool {
	return !v.now.IsZero() && !began.IsZero() && v.now.Sub(began) < age && v.now.Sub(began) > -time.Second
}

// dead is false where the host shows no container at all, since it may hide them.
func (v *vitals) dead(container string) bool {
	return len(container) == idLength && len(v.alive) > 0 && !v.alive[container]
}

// shows reports whether the container could be found among the host's processes.
func (v *vitals) shows(container string) bool { return len(container) == idLength && !v.now.IsZero() }

const idLength = 64
