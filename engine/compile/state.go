package compile

import (
	"slices"

	"orchd/engine/plan"
	"orchd/engine/state"
)

// A stateBuild is one targeted state while it is being compiled.
type stateBuild struct {
	*plan.State
	spec     *stateSpec
	settings stateSettings
}

// exempt reports whether the state takes hosts as they are, down or not.
func (r *stateBuild) exempt() bool { return r.settings.AllowDown || r.settings.Optional }

// A share is the targeted hosts of one partition, before any is dropped.
type share struct {
	name  string
	hosts []*state.Host
}

func (c *compiler) state(spec *stateSpec) *plan.State {
	r := &stateBuild{State: &plan.State{Name: spec.name, Precheck: spec.precheck, Targeted: spec.target != nil}, spec: spec}
	r.First, r.Last = spec.turn() == firstTurn, spec.turn() == lastTurn
	// A state that is switched off as a whole need not make sense, as when it targets a parameter that was not given.
	if spec.leaveOut == nil && (spec.when == nil || !spec.when.PerHost) && c.holds(spec.when, c.on(nil)) == no {
		c.switchedOff(r)
		return r.State
	}
	_, known := c.fill(spec.settings, c.on(nil), &r.settings)
	r.Undetermined = !known
	r.Optional, r.MaxFailures, r.Interval = r.settings.Optional, int(r.settings.MaxFailures), r.settings.Interval
	if !r.Targeted {
		if task := c.task(r, nil); task != nil {
			r.Partitions = []*plan.Partition{{Batch: 1, Tasks: []*plan.Task{task}}}
		}
		return r.State
	}
	c.admission(r)
	hosts := c.targeted(r)
	c.noteTargeted(r, hosts)
	var own *plan.Partition
	for _, share := range c.shares(r, hosts) {
		if self := c.addPartition(r, share); self != nil {
			own = self
		}
	}
	if own != nil {
		r.Partitions = append(r.Partitions, own)
	}
	return r.State
}

// switchedOff still counts the state's hosts for max_down, which comes before when.
func (c *compiler) switchedOff(r *stateBuild) {
	if !r.Targeted {
		return
	}
	c.quietly(func() {
		c.fill(r.spec.settings, c.on(nil), &r.settings)
		c.noteTargeted(r, c.targeted(r))
	})
	r.Undetermined = false
}

// quietly drops the faults of something that the plan can do without.
func (c *compiler) quietly(evaluate func()) {
	before := len(c.faults)
	evaluate()
	for _, fault := range c.faults[before:] {
		delete(c.reported, fault.Pos)
	}
	c.faults = c.faults[:before]
}

func (c *compiler) admission(r *stateBuild) {
	for _, spec := range r.spec.admit {
		policy := spec.kind.New()
		if c.settle(spec.kind.Name, spec.args, c.on(nil), policy) {
			r.Admit = append(r.Admit, plan.Policy{Name: spec.kind.Name, Policy: policy, Traits: spec.kind.Traits})
		} else {
			r.Undetermined = true
		}
	}
}

// shares splits the hosts by the state's partition, in order of first appearance.
func (c *compiler) shares(r *stateBuild, hosts []*state.Host) []*share {
	var shares []*share
	byName := map[string]*share{}
	for _, host := range hosts {
		var name string
		var known bool
		evaluate := func() { name, known = c.text(r.spec.partition, c.on(host), "partition") }
		if !c.isDropped(r, host) {
			evaluate()
		} else if c.quietly(evaluate); !known {
			continue // A host that is down has no facts.
		}
		if !known {
			r.Undetermined = true
		}
		if byName[name] == nil {
			byName[name] = &share{name: name}
			shares = append(shares, byName[name])
		}
		byName[name].hosts = append(byName[name].hosts, host)
	}
	return shares
}

// addPartition adds the tasks of a share to the state, except one that would take orchd's own
// host down: that it returns, to come last of all.
func (c *compiler) addPartition(r *stateBuild, of *share) (own *plan.Partition) {
	var tasks []*plan.Task
	for _, host := range of.hosts {
		if c.isDropped(r, host) || !r.Precheck && c.passedOver[host] || c.leavesOut(r, host) {
			continue
		}
		task := c.task(r, host)
		if task == nil {
			continue
		}
		c.checkLogin(r, task)
		if host.Self && hasStep(task, func(step *plan.Step) bool { return step.Traits().Has(state.Halts) }) {
			own = &plan.Partition{Name: host.Name + " (runs orchd)", Batch: 1, Tasks: []*plan.Task{task}}
		} else {
			tasks = append(tasks, task)
		}
	}
	if len(tasks) == 0 {
		return own
	}
	var window windowSettings
	first := of.hosts[slices.IndexFunc(of.hosts, func(host *state.Host) bool { return !c.isDropped(r, host) })]
	partition := &plan.Partition{Name: of.name, Batch: len(of.hosts), Tasks: tasks}
	if _, known := c.fill(r.spec.window, c.on(first), &window); !known {
		r.Undetermined = true
	}
	if window.Batch != nil {
		partition.Batch, partition.Auto = window.Batch.Of(len(of.hosts)), window.Batch.Auto()
	}
	if window.MaxBatch != nil {
		if most := window.MaxBatch.size.Of(len(of.hosts)); partition.Auto || most < partition.Batch {
			partition.Batch = most
		}
	}
	if partition.Auto && !r.Undetermined && r.Pacer() == nil {
		c.faults.AddHint(r.spec.batchPos, "add `admit: [kube.budgets_allow]` to the state, or give a count or a percent",
			"batch is auto, but state %q has no policy that could decide it", r.Name)
	}
	partition.Canary = int(window.Canary)
	partition.PauseAfterCanary, partition.PauseAfter = slices.Contains(window.PauseAfter, "canary"), slices.Contains(window.PauseAfter, "partition")
	r.Partitions = append(r.Partitions, partition)
	return own
}

// task returns nil where the state has nothing to do on the host.
func (c *compiler) task(r *stateBuild, host *state.Host) *plan.Task {
	at := c.on(host)
	wanted := c.holds(r.spec.when, at)
	if wanted == no {
		return nil
	}
	c.rounds = 0
	steps := c.step(r.spec.body, at, inherited{})
	if len(steps) == 0 {
		return nil
	}
	if wanted == maybe {
		r.Undetermined = true
	}
	task := &plan.Task{Host: host}
	task.Steps, task.Cleanup = finished(steps, c.steps(r.spec.cleanup, at, inherited{}))
	if recovery := c.steps(r.spec.recover, at, inherited{prefix: "recover: "}); len(recovery) > 0 {
		task.Recover, _ = finished(recovery, nil)
	}
	if r.spec.body.isList() {
		settings, _ := c.stepSettings(r.spec.body, at) // Its steps are marked if this is unknown.
		task.Timeout = settings.Timeout
	}
	return task
}

func hasStep(task *plan.Task, matches func(*plan.Step) bool) bool {
	return slices.ContainsFunc(task.Steps, matches) || slices.ContainsFunc(task.Cleanup, matches)
}
