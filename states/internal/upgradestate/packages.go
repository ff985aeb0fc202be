package upgradestate

import (
	"context"
	"strings"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/states/internal/hoststate"
)

// memoNames is the memo's key for the packages that Check found behind.
const memoNames = "names"

// Packages is what the kinds that install packages share.
type Packages struct {
	Goal `yaml:",inline"`
}

// pending returns those of the packages that an install must name. After one that was cut short
// before it put the holds back, that is at least the first.
func (p *Packages) pending(ctx context.Context, h *state.Host, names ...string) ([]string, error) {
	shell := p.world.shell(h)
	behind, err := host.KubeRelease{Version: p.target().String(), Names: names}.Behind(ctx, shell)
	if err != nil || len(behind.Names) > 0 {
		return behind.Names, err
	}
	if lifted, err := host.HoldsLifted(ctx, shell); !lifted {
		return nil, err
	}
	return names[:1], nil
}

func (p *Packages) dueWith(ctx context.Context, call *state.Call, names []string, note string) (state.Verdict, error) {
	verdict, err := p.world.due(ctx, call, note)
	if err == nil {
		verdict.Memo[memoNames] = strings.Join(names, " ")
	}
	return verdict, err
}

// install installs the packages in the memo.
func (p *Packages) install(ctx context.Context, call *state.Call) (state.Outcome, error) {
	release := host.KubeRelease{Version: p.target().String(), Names: strings.Fields(call.Memo[memoNames])}
	if len(release.Names) == 0 {
		return state.Outcome{}, nil
	}
	return hoststate.InstallRelease(ctx, call, p.world.shell(call.Host), p.world.receipted(call), release)
}

// Release puts back the holds that an install left lifted. The packages stay.
func (p *Packages) Release(ctx context.Context, call *state.Call) error {
	return host.RestoreHolds(ctx, p.world.shell(call.Host))
}
