package settings

import (
	"cmp"
	"context"
	_ "embed" // For the shell text.
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/ssh"
	"orchd/states/internal/kit"
)

var (
	//go:embed swap_arm.sh
	armScript string
	//go:embed swap_watch.sh
	watchScript string
)

// A Swapper replaces files on one host. The host decides by itself whether each stays, so orchd may die at any moment.
type Swapper struct {
	Runner      host.Runner
	Keeper      host.Keeper
	Call        *state.Call
	RevertAfter time.Duration
}

// A swap is the host's record of its last one.
type swap struct {
	// stage is armed, reverting, kept or reverted; or empty if there was none.
	stage, key, component, why string
}

func (s swap) open() bool { return s.stage == "armed" || s.stage == "reverting" }

func (s Swapper) last(ctx context.Context) (last swap, err error) {
	const script = `cd /var/lib/orchd/revert 2>/dev/null || exit 0
for stage in armed reverting kept reverted; do [ ! -e $stage ] || { echo $stage; cat key component why; break; }; done`
	output, err := host.Execute(ctx, s.Runner, ssh.Command{Script: script})
	lines := append(strings.SplitN(output, "\n", 4), "", "", "")
	return swap{lines[0], lines[1], lines[2], strings.TrimSpace(lines[3])}, err
}

// Undecided reports whether the host is still watching a swap.
func (s Swapper) Undecided(ctx context.Context) (bool, error) {
	last, err := s.last(ctx)
	return last.open(), err
}

// Await waits until the host has decided on its last swap. If this attempt made that swap, it returns
// the component that was kept, or fails with why it was not.
func (s Swapper) Await(ctx context.Context) (kept string, err error) {
	const revertTime = 4 * time.Minute
	var last swap
	err = kit.Await(ctx, s.Call, s.RevertAfter+revertTime, func(ctx context.Context) (err error) {
		switch last, err = s.last(ctx); last.stage {
		case "armed":
			return fmt.Errorf("the new %s has yet to prove healthy", last.component)
		case "reverting":
			return fmt.Errorf("the host is putting the old %s back", last.component)
		}
		return err
	})
	switch {
	case err != nil || last.key != s.Call.Key:
		return "", err
	case last.stage == "reverted":
		return "", state.Permanent(fmt.Errorf("%s has put the old %s back, because the new one %s", s.Call.Host.Name, last.component, last.why))
	}
	return last.component, nil
}

// Swap arms the revert, writes the file, has the component start anew, and awaits the host's decision. Await comes first.
func (s Swapper) Swap(ctx context.Context, change Change) error {
	env := map[string]string{
		"ORCHD_KEY": s.Call.Key, "ORCHD_COMPONENT": change.Component, "ORCHD_SECONDS": strconv.Itoa(int(s.RevertAfter.Seconds())), "ORCHD_WATCH": watchScript,
	}
	runner, content := s.Keeper.File(s.Runner), change.New
	var err error
	if change.Component == Kubelet {
		runner, env["ORCHD_UNIT"], env["ORCHD_VERBS"] = s.Keeper.Unit(runner), Kubelet, "restart"
		env["ORCHD_URL"], err = kubeletHealth(content)
	} else if env["ORCHD_URL"], err = podHealth(change.Component, content); err == nil {
		env["ORCHD_POD"] = change.Component + "-" + s.Call.Host.Name
		content, err = stamped(content, s.Call.Key)
	}
	if err != nil {
		return err
	}
	if err := (host.File{Path: change.Path, Content: string(content)}).Write(ctx, arming{runner, env}); err != nil {
		return err
	}
	_, err = s.Await(ctx)
	return err
}

// arming makes one script of the revert and the write, so that no kill comes between them.
type arming struct {
	host.Runner
	env map[string]string
}

func (a arming) Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
	cmd.Script = "write() (\n" + cmd.Script + "\n)\n" + armScript
	maps.Copy(cmd.Env, a.env)
	return a.Runner.Run(ctx, cmd)
}

const loopback = "127.0.0.1"

func kubeletHealth(config []byte) (url string, err error) {
	settings := struct {
		Address string `json:"healthzBindAddress"`
		Port    int    `json:"healthzPort"`
	}{Port: 10248}
	if err = yaml.Unmarshal(config, &settings); err == nil && settings.Port == 0 {
		err = fmt.Errorf("with healthzPort 0, nothing can tell whether the %s is healthy", Kubelet)
	}
	return "http://" + net.JoinHostPort(cmp.Or(settings.Address, loopback), strconv.Itoa(settings.Port)) + "/healthz", err
}

// podHealth returns the URL at which the kubelet probes a static pod.
func podHealth(name string, manifest []byte) (url string, err error) {
	pod, err := parsePod(name, manifest)
	if err != nil {
		return "", err
	}
	main := pod.container()
	probe := cmp.Or(main.ReadinessProbe, main.LivenessProbe)
	if probe == nil || probe.HTTPGet == nil {
		return "", fmt.Errorf("the static pod %s has no HTTP probe, so nothing can tell whether it is healthy", name)
	}
	get, port := probe.HTTPGet, probe.HTTPGet.Port.String()
	if i := slices.IndexFunc(main.Ports, func(p corev1.ContainerPort) bool { return p.Name == port }); i >= 0 {
		port = strconv.Itoa(int(main.Ports[i].ContainerPort))
	}
	return strings.ToLower(cmp.Or(string(get.Scheme), "http")) + "://" + net.JoinHostPort(cmp.Or(get.Host, loopback), port) + get.Path, nil
}

// CheckProbe fails if nothing could tell whether the changed component is healthy.
func (c Change) CheckProbe() (err error) {
	if c.Component == Kubelet {
		_, err = kubeletHealth(c.New)
	} else {
		_, err = podHealth(c.Component, c.New)
	}
	return err
}
