package kubesim

import (
	"cmp"
	"container/heap"

	corev1 "k8s.io/api/core/v1"
)

// A load is what pods take up, or what a node has room for.
type load struct{ pods, milliCPU, memory int64 }

func demandOf(pod *corev1.Pod) load {
	demand := load{pods: 1}
	for i := range pod.Spec.Containers {
		if requests := pod.Spec.Containers[i].Resources.Requests; len(requests) > 0 {
			demand.milliCPU += requests.Cpu().MilliValue()
			demand.memory += requests.Memory().Value()
		}
	}
	return demand
}

func (l load) plus(other load, times int64) load {
	return load{l.pods + times*other.pods, l.milliCPU + times*other.milliCPU, l.memory + times*other.memory}
}

func (m *machine) carry(demand load, times int64) {
	m.load = m.load.plus(demand, times)
	if m.pool != nil {
		heap.Fix(m.pool, m.position)
	}
}

func (m *machine) hasRoomFor(demand load) bool {
	total, room := m.load.plus(demand, 1), m.node.Status.Allocatable
	return total.pods <= room.Pods().Value() && total.milliCPU <= room.Cpu().MilliValue() && total.memory <= room.Memory().Value()
}

func (m *machine) compare(other *machine) int {
	return cmp.Or(cmp.Compare(m.load.pods, other.load.pods), cmp.Compare(m.node.Name, other.node.Name))
}

// A pool is a heap of machines with the same taints, the least loaded first.
type pool struct {
	name     string
	taints   []corev1.Taint
	machines []*machine
}

// lightestFor searches the heap from position down, and need not look below a machine that fits.
func (p *pool) lightestFor(pod *corev1.Pod, demand load, position int) *machine {
	if position >= len(p.machines) {
		return nil
	}
	if m := p.machines[position]; m.hasRoomFor(demand) && selects(pod, m.node) {
		return m
	}
	left, right := p.lightestFor(pod, demand, 2*position+1), p.lightestFor(pod, demand, 2*position+2)
	if left == nil || right != nil && right.compare(left) < 0 {
		return right
	}
	return left
}

func (p *pool) Len() int { return len(p.machines) }

func (p *pool) Less(i, j int) bool { return p.machines[i].compare(p.machines[j]) < 0 }

func (p *pool) Swap(i, j int) {
	p.machines[i], p.machines[j] = p.machines[j], p.machines[i]
	p.machines[i].position, p.machines[j].position = i, j
}

func (p *pool) Push(x any) {
	m := x.(*machine)
	m.position = len(p.machines)
	p.machines = append(p.machines, m)
}

func (p *pool) Pop() any {
	last := p.machines[len(p.machines)-1]
	p.machines = p.machines[:len(p.machines)-1]
	return last
}
