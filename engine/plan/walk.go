package plan

// Tasks yields every task with its state, in the plan's order.
func (p *Plan) Tasks(yield func(*State, *Task) bool) {
	for _, s := range p.States {
		for _, partition := range s.Partitions {
			for _, task := range partition.Tasks {
				if !yield(s, task) {
					return
				}
			}
		}
	}
}

// KindSteps yields the task's steps, its clean-up steps and those of its recovery, without the gates.
func (t *Task) KindSteps(yield func(*Step) bool) {
	for _, list := range [][]*Step{t.Steps, t.Cleanup, t.Recover} {
		for _, step := range list {
			if step.Kind != nil && !yield(step) {
				return
			}
		}
	}
}
