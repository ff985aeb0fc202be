package hoststate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/internal/proof"
	"orchd/states/site"
)

func hostRebootKind(m machines, c cluster) kit.Kind {
	return kit.Kind{
		Name:         "host.reboot",
		Doc:          "Reboots the host if it is drained and etcd can spare it, and waits until it is back.",
		Scope:        state.Targeted,
		Traits:       state.Login | state.Disrupts | state.Halts | state.RestartsControlPlane | state.Updates,
		Needs:        kube.ToHold,
		GuardsItself: true,
		New:          func() state.State { return &hostReboot{Halt: Halt{machines: m, cluster: c}, Timeout: 20 * time.Minute} },
	}
}

type hostReboot struct {
	Timeout time.Duration `yaml:"timeout" doc:"How long the host, its Node and its etcd member may take to come back, and before that how long a package transaction or an inhibitor is waited for."`
	Halt    `yaml:",inline"`
}

func (r *hostReboot) Validate() error { return validateTimeout(r.Timeout) }

func (r *hostReboot) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if lost := call.Run.LostReboots; lost != nil {
		before, _ := lost.LoadAndDelete(call.Host.Name)
		if bootID, found := before.(string); found {
			return state.Verdict{Note: "would finish its reboot", Memo: state.Memo{memoBootID: bootID}}, nil
		}
	}
	bootID, err := liveBootID(ctx, r.machines.connect(call.Host))
	if err != nil {
		return state.Verdict{}, finalIfUntrusted(err)
	}
	verdict := state.Verdict{Note: "would reboot", Memo: state.Memo{memoBootID: bootID}}
	return noteStaged(ctx, call.Host, r.machines.connect(call.Host), verdict)
}

func (r *hostReboot) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	conn, before := r.machines.connect(call.Host), call.Memo[memoBootID]
	now, err := r.presentBoot(ctx, call, conn)
	if err != nil {
		return state.Outcome{}, err
	}
	if now != before {
		return r.awaitReturn(ctx, call, conn, call.Host.Node)
	}
	record := func() error { return r.cluster.nodes().RecordReboot(ctx, call.Host.Name, call.Run.ID, before) }
	isNode, done, err := r.order(ctx, call, r.Timeout, record, func() error {
		if call.Host.Self {
			call.Warn("orchd runs on %s and ends with this reboot; after the boot, `orchd resume` finishes the run", call.Host.Name)
		}
		if err := host.Reboot(ctx, conn, before); !errors.Is(err, host.ErrOtherBoot) {
			return err
		}
		return nil
	})
	if err != nil {
		return state.Outcome{}, err
	}
	defer done()
	return r.awaitReturn(ctx, call, conn, isNode)
}

// presentBoot reads the boot ID. After an earlier attempt a silent host may be in mid-reboot, and is waited for.
func (r *hostReboot) presentBoot(ctx context.Context, call *state.Call, conn connection) (string, error) {
	bootID, err := liveBootID(ctx, conn)
	if err == nil {
		return bootID, nil
	}
	if !call.Repeat {
		return "", kit.Refused(finalIfUntrusted(err))
	}
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	return awaitBoot(ctx, call, conn, "")
}

// awaitReturn waits for the host, then its Node, then its etcd member.
func (r *hostReboot) awaitReturn(ctx context.Context, call *state.Call, conn connection, isNode bool) (state.Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	bootID, err := awaitBoot(ctx, call, conn, call.Memo[memoBootID])
	if err != nil {
		return state.Outcome{}, err
	}
	outcome := state.Outcome{Changed: true, Note: "rebooted"}
	if err := checkStagedBooted(ctx, call, conn); err != nil {
		return outcome, err
	}
	// The kernel is only worth a warning, so failing to read it fails nothing.
	if running, newer, err := host.Kernels(ctx, conn); err == nil && newer != "" {
		call.Warn("%s came back on kernel %s although %s is installed; look at its boot loader", call.Host.Name, running, newer)
	}
	if nodes := r.cluster.nodes(); isNode && nodes != nil {
		awaitNode := func(ctx context.Context) error {
			return nodes.AwaitBoot(ctx, call.Host.Name, bootID, kit.Waiting(call))
		}
		if err := proof.Watch(ctx, awaitNode); err != nil {
			return outcome, fmt.Errorf("the host is back, but its Node is not: %w", err)
		}
	}
	if err := proof.Watch(ctx, func(ctx context.Context) error { return r.cluster.AwaitMember(ctx, call, call.Host) }); err != nil {
		return outcome, fmt.Errorf("the host is back, but its etcd member is not: %w", err)
	}
	return outcome, nil
}

var errSameBoot = errors.New("the host has not gone down yet")

// awaitBoot waits until the host answers in another boot than before. A refused login is waited
// out too, since sshd turns users away while the system starts or stops.
func awaitBoot(ctx context.Context, call *state.Call, conn connection, before string) (bootID string, err error) {
	err = site.Poll(ctx, call, func() (err error) {
		if bootID, err = redialEagerly(ctx, conn); err == nil && bootID == before {
			return errSameBoot
		}
		return err
	})
	if err != nil {
		return "", fmt.Errorf("%s did not come back from its reboot: %w", call.Host.Name, err)
	}
	return bootID, nil
}
