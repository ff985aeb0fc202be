package hoststate

import (
	"context"
	"maps"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/ssh"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func cmdLocalKind(m machines) kit.Kind {
	return kit.Kind{
		Name:   "cmd.local",
		Doc:    "Runs a command on the admin node, with ORCHD_RUN, ORCHD_HOST, ORCHD_ADDRESS and ORCHD_HOST_KEY_FILE set.",
		Traits: state.Disrupts | state.RunsScripts,
		New:    func() state.State { return &cmdLocal{machines: m} },
	}
}

type cmdLocal struct {
	Command `yaml:",inline"`

	machines machines
}

func (c *cmdLocal) Check(context.Context, *state.Call) (state.Verdict, error) {
	return state.Verdict{Note: c.intent()}, nil
}

func (c *cmdLocal) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	admin, env := c.machines.admin(), localEnv(call, c.Env)
	if call.Host != nil {
		env["ORCHD_HOST_KEY_FILE"] = site.HostKeyFile(admin.Receipts, call)
	}
	return commandOutcome(host.Execute(ctx, admin, ssh.Command{Script: c.script(), Env: env, Stdin: c.Stdin, Receipt: call.Key}))
}

// localEnv sets the host's variables even without a host, so that none is inherited from an outer orchd.
func localEnv(call *state.Call, own map[string]string) map[string]string {
	env := map[string]string{"ORCHD_RUN": call.Run.ID, "ORCHD_HOST": "", "ORCHD_ADDRESS": "", "ORCHD_HOST_KEY_FILE": ""}
	if call.Host != nil {
		env["ORCHD_HOST"], env["ORCHD_ADDRESS"] = call.Host.Name, call.Host.Address
	}
	if call.Ending != "" {
		env["ORCHD_RESULT"] = call.Ending
	}
	maps.Copy(env, own)
	return env
}
