package compile

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"

	"orchd/engine/document"
	"orchd/engine/plan"
)

type digest [sha256.Size]byte

// A hasher gathers values, each with its length, so that no two sequences read the same.
type hasher struct{ buffer []byte }

// sum returns the digest of what was gathered, and starts afresh.
func (h *hasher) sum() digest {
	sum := sha256.Sum256(h.buffer)
	h.buffer = h.buffer[:0]
	return sum
}

func (h *hasher) numbers(numbers ...int64) {
	for _, number := range numbers {
		h.buffer = binary.AppendVarint(h.buffer, number)
	}
}

func (h *hasher) ints(numbers ...int) {
	h.numbers(int64(len(numbers)))
	for _, number := range numbers {
		h.numbers(int64(number))
	}
}

func (h *hasher) flags(flags ...bool) {
	for _, flag := range flags {
		h.buffer = strconv.AppendBool(h.buffer, flag)
	}
}

func (h *hasher) texts(texts ...string) {
	for _, text := range texts {
		h.numbers(int64(len(text)))
		h.buffer = append(h.buffer, text...)
	}
}

func (h *hasher) digest(sum digest) { h.buffer = append(h.buffer, sum[:]...) }

func (h *hasher) node(node *document.Node) {
	h.texts(string(node.Type), node.Text)
	h.ints(len(node.Items), len(node.Entries))
	for _, item := range node.Items {
		h.node(item)
	}
	for _, entry := range node.Entries {
		h.texts(entry.Key)
		h.node(entry.Value)
	}
}

func (h *hasher) script(script *plan.Script) {
	if h.flags(script != nil); script == nil {
		return
	}
	h.texts(script.Text)
	h.ints(len(script.Env))
	for _, name := range slices.Sorted(maps.Keys(script.Env)) {
		h.texts(name, script.Env[name])
	}
}

// hash covers all of a plan that decides what a run does.
func (c *compiler) hash(compiled *plan.Plan) string {
	h := &c.hasher
	for _, exclusion := range compiled.LeftOut {
		h.texts(exclusion.Host)
	}
	for _, s := range compiled.States {
		h.digest(h.sum())
		h.texts(s.Name)
		h.flags(s.Precheck, s.Optional, s.Targeted, s.Undetermined)
		if s.First || s.Last { // Only then, so that the plans of stored runs keep their hashes.
			h.flags(s.First, s.Last)
		}
		for _, requisites := range [][]int{s.Require, s.OnChanges, s.OnFail, s.After} {
			h.ints(requisites...)
		}
		h.ints(s.MaxFailures, len(s.Admit), len(s.Partitions))
		h.numbers(int64(s.Interval))
		for _, policy := range s.Admit {
			h.texts(policy.Name)
			h.digest(c.digests[policy.Policy])
		}
		for _, partition := range s.Partitions {
			c.hashPartition(partition)
		}
	}
	sum := h.sum()
	return hex.EncodeToString(sum[:])
}

func (c *compiler) hashPartition(partition *plan.Partition) {
	h := &c.hasher
	h.texts(partition.Name)
	h.ints(partition.Batch, partition.Canary, len(partition.Tasks))
	if partition.Auto { // Only then, so that the plans of stored runs keep their hashes.
		h.flags(true)
	}
	if partition.PauseAfterCanary || partition.PauseAfter {
		h.flags(partition.PauseAfterCanary, partition.PauseAfter)
	}
	for _, task := range partition.Tasks {
		// Folding what came before keeps the buffer small.
		h.digest(h.sum())
		if task.Host != nil {
			h.texts(task.Host.Name, task.Host.Address)
		}
		h.numbers(int64(task.Timeout))
		for _, steps := range [][]*plan.Step{task.Steps, task.Cleanup} {
			h.ints(len(steps))
			for _, step := range steps {
				c.hashStep(step)
			}
		}
		for _, step := range task.Recover {
			c.hashStep(step)
		}
	}
}

func (c *compiler) hashStep(step *plan.Step) {
	h := &c.hasher
	h.texts(step.Name)
	h.flags(step.Optional, step.Undetermined, step.Kind != nil, step.Guards != nil)
	h.ints(step.Covers, step.Retry.Attempts)
	h.numbers(int64(step.Timeout), int64(step.Retry.Interval), int64(step.Retry.Splay))
	h.script(step.Retry.Until)
	if step.Kind != nil {
		h.texts(step.Kind.Name)
		h.digest(c.digests[step.State])
	}
	if step.OnChanges != nil {
		h.ints(step.OnChanges...)
	}
	if step.Guards != nil {
		h.texts(step.Guards.Creates)
		h.script(step.Guards.Unless)
		h.script(step.Guards.OnlyIf)
	}
}
