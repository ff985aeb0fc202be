package forecast

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
)

// resources are what a Node offers or a pod requests.
type resources struct {
	milliCPU, memory, storage, pods int64
	// others holds GPUs, huge pages and the like.
	others map[corev1.ResourceName]int64
}

func resourcesOf(list corev1.ResourceList) (r resources) {
	for resource, amount := range list {
		switch resource {
		case corev1.ResourceCPU:
			r.milliCPU = amount.MilliValue()
		case corev1.ResourceMemory:
			r.memory = amount.Value()
		case corev1.ResourceEphemeralStorage:
			r.storage = amount.Value()
		case corev1.ResourcePods:
			r.pods = amount.Value()
		default:
			if r.others == nil {
				r.others = map[corev1.ResourceName]int64{}
			}
			r.others[resource] = amount.Value()
		}
	}
	return r
}

// plus returns r with so many times more added. It modifies neither.
func (r resources) plus(times int64, more resources) resources {
	r.milliCPU += times * more.milliCPU
	r.memory += times * more.memory
	r.storage += times * more.storage
	r.pods += times * more.pods
	if len(more.others) > 0 {
		others := make(map[corev1.ResourceName]int64, len(r.others))
		maps.Copy(others, r.others)
		for resource, amount := range more.others {
			others[resource] += times * amount
		}
		r.others = others
	}
	return r
}

// cover, like the scheduler, overlooks a shortage of what is not asked for.
func (r resources) cover(request resources) bool {
	short := func(free, asked int64) bool { return asked > 0 && asked > free }
	if short(r.milliCPU, request.milliCPU) || short(r.memory, request.memory) || short(r.storage, request.storage) || short(r.pods, request.pods) {
		return false
	}
	for resource, amount := range request.others {
		if short(r.others[resource], amount) {
			return false
		}
	}
	return true
}
