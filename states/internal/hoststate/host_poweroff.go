package hoststate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/ssh"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func hostPoweroffKind(m machines, c cluster) kit.Kind {
	return kit.Kind{
		Name:         "host.poweroff",
		Doc:          "Powers the host off if it is drained and etcd can spare it, and waits until it stops answering.",
		Scope:        state.Targeted,
		Traits:       state.Login | state.Disrupts | state.Halts | state.StopsControlPlane,
		Needs:        kube.ToRead,
		GuardsItself: true,
		New: func() state.State {
			return &hostPoweroff{Halt: Halt{machines: m, cluster: c}, Timeout: 5 * time.Minute}
		},
	}
}

// A host counts as off after so many looks in a row, of at most so long, met silence.
const (
	silentLooks   = 2
	silentTimeout = 3 * time.Second
)

type hostPoweroff struct {
	Timeout time.Duration `yaml:"timeout" doc:"How long the host may go on answering."`
	Halt    `yaml:",inline"`
}

func (p *hostPoweroff) Validate() error { return validateTimeout(p.Timeout) }

func (p *hostPoweroff) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if call.Host.Self {
		return state.Verdict{}, state.Permanent(fmt.Errorf("orchd runs on %s and will not power it off; run it from another machine", call.Host.Name))
	}
	_, err := liveBootID(ctx, p.machines.connect(call.Host))
	if errors.Is(err, ssh.ErrUnreachable) && ctx.Err() == nil {
		call.Warn("%s does not answer, so it was not told to power off; make sure that it is off and not only cut off", call.Host.Name)
		return kit.Satisfied("does not answer")
	}
	if err != nil {
		return state.Verdict{}, finalIfUntrusted(err)
	}
	return state.Verdict{Note: "would power off"}, nil
}

func (p *hostPoweroff) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	conn := p.machines.connect(call.Host)
	bootID, err := liveBootID(ctx, conn)
	if err != nil && call.Repeat && isConnectionError(err) {
		return p.awaitSilence(ctx, call, conn) // the earlier order may be under way
	}
	if err != nil {
		return state.Outcome{}, kit.Refused(finalIfUntrusted(err))
	}
	_, done, err := p.order(ctx, call, p.Timeout, func() error { return nil }, func() error { return host.PowerOff(ctx, conn, bootID) })
	if err != nil {
		return state.Outcome{}, err
	}
	defer done()
	return p.awaitSilence(ctx, call, conn)
}

func (p *hostPoweroff) awaitSilence(ctx context.Context, call *state.Call, conn connection) (state.Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	silent := 0
	err := site.Poll(ctx, call, func() error {
		look, cancel := context.WithTimeout(ctx, silentTimeout)
		defer cancel()
		_, err := redial(look, conn)
		if errors.Is(err, state.ErrPermanent) {
			return err
		}
		if silent++; !isSilent(err) || ctx.Err() != nil {
			silent = 0
		}
		if silent < silentLooks {
			return errors.New("the host still answers")
		}
		return nil
	})
	if err != nil {
		return state.Outcome{}, fmt.Errorf("%s did not power off: %w", call.Host.Name, err)
	}
	return state.Outcome{Changed: true, Note: "powered off"}, nil
}
