package proof

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/kube"
)

const (
	// askedAhead is up to how many hosts are asked for their failed units before a run. Beyond that, each says so in its turn.
	askedAhead    = 100
	parallelHosts = 32
	aheadTimeout  = 20 * time.Second
)

// NameBroken warns of what is already broken on the Nodes that the run will validate. It is only advice, and so cannot fail.
func (p *Prover) NameBroken(ctx context.Context, call *state.Call, client *kube.Client) {
	ctx, cancel := context.WithTimeout(ctx, aheadTimeout)
	defer cancel()
	hosts := slices.DeleteFunc(call.Run.HostsWith(state.Validates), func(h *state.Host) bool {
		return !h.Node || h.Down != "" || h.LeftCordoned()
	})
	names, broken := make([]string, len(hosts)), make([][]string, len(hosts))
	var group errgroup.Group
	group.SetLimit(parallelHosts)
	for i, h := range hosts {
		if names[i] = h.Name; len(hosts) > askedAhead || h.LoginError != "" {
			continue
		}
		group.Go(func() error {
			if v, err := p.vitals(ctx, h); err == nil {
				for _, name := range v.failed {
					broken[i] = append(broken[i], "the unit "+name)
				}
			}
			return nil
		})
	}
	unready, _ := client.UnreadyResidents(ctx, names) // each Node is looked at again in its turn
	_ = group.Wait()
	var lines []string
	for i, name := range names {
		for _, pod := range unready[name] {
			broken[i] = append(broken[i], podName(pod))
		}
		slices.Sort(broken[i])
		for _, what := range broken[i] {
			if _, said := p.said.LoadOrStore(what+" on "+name, true); !said {
				lines = append(lines, what+" on "+name)
			}
		}
	}
	if len(lines) > 0 {
		call.Warn(alreadyBroken, abridge.Join(lines, "; "))
	}
}

const alreadyBroken = "already broken, and not held against the node: %s"

func (p *Prover) nameBroken(reporter state.Reporter, host, what string) {
	p.warnOnce(reporter, what+" on "+host, alreadyBroken, what+" on "+host)
}

func podName(pod *kube.Resident) string { return "the pod " + pod.Namespace + "/" + pod.Name }
