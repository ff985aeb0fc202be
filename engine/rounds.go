package engine

import (
	"context"
	"fmt"

	"orchd/engine/plan"
	"orchd/engine/state"
)

// Rounds holds, for the partitions that have a Pacer, the hosts that should start together, in their order.
type Rounds map[*plan.Partition][][]*state.Host

// ForeseeRounds asks the plan's policies, and changes nothing. With an error it returns what it has so far.
func ForeseeRounds(ctx context.Context, p *plan.Plan, run *state.Run) (Rounds, error) {
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	all := Rounds{}
	for _, s := range p.States {
		pacer := s.Pacer()
		if pacer == nil {
			continue
		}
		for _, partition := range s.Partitions {
			pace := state.Pace{Canary: partition.Canary, Batch: partition.Batch, Auto: partition.Auto}
			rounds, err := pacer.Rounds(ctx, run, arranged(ctx, s, partition), pace)
			if err != nil {
				return all, fmt.Errorf("the order of the hosts cannot be foreseen: %w", err)
			}
			all[partition] = rounds
		}
	}
	return all, nil
}

func arranged(ctx context.Context, s *plan.State, partition *plan.Partition) (hosts []*state.Host) {
	for _, task := range partition.Tasks {
		hosts = append(hosts, task.Host)
	}
	for _, policy := range s.Admit {
		if arranger, arranges := policy.Policy.(state.Arranger); arranges {
			hosts = arranger.Arrange(ctx, hosts)
		}
	}
	return hosts
}
