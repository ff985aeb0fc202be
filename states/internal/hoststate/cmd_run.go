package hoststate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/ssh"
	"orchd/states/internal/kit"
)

func cmdRunKind(m machines) kit.Kind {
	return kit.Kind{
		Name:   "cmd.run",
		Doc:    "Runs a command on the host, where it outlives the connection.",
		Scope:  state.Targeted,
		Traits: state.Login | state.Disrupts | state.LeavesReceipts | state.RunsScripts,
		New:    func() state.State { return &cmdRun{machines: m} },
	}
}

type cmdRun struct {
	Command `yaml:",inline"`

	machines machines
}

func (c *cmdRun) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	return dueOnce(ctx, c.machines, call, c.intent())
}

func (c *cmdRun) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	cmd := ssh.Command{Script: c.script(), Env: c.Env, Stdin: c.Stdin}
	return commandOutcome(host.Execute(ctx, receipted{c.machines, call}, cmd))
}
