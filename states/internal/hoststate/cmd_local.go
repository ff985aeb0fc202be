package hoststate

import (
	"context"
	"maps"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/ssh"
)

type cmdLocal struct {
	Command `yaml:",inline"`

	machines machines
}

func (c *cmdLocal) Check(context.Context, *state.Call) (state.Verdict, error) {
	return state.Verdict{Note: c.intent()}, nil
}

func (c *cmdLocal) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	cmd := ssh.Command{Script: c.script(), Env: localEnv(call, c.Env), Stdin: c.Stdin, Receipt: call.Key}
	return commandOutcome(host.Execute(ctx, c.machines.admin(), cmd))
}

// localEnv sets the host's variables even without a host, so that none is inherited from an outer orchd.
func localEnv(call *state.Call, own map[string]string) map[string]string {
	env := map[string]string{"ORCHD_RUN": call.Run.ID, "ORCHD_HOST": "", "ORCHD_ADDRESS": ""}
	if call.Host != nil {
		env["ORCHD_HOST"], env["ORCHD_ADDRESS"] = call.Host.Name, call.Host.Address
	}
	maps.Copy(env, own)
	return env
}
