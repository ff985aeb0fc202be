package kubesim

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A Report says what state the cluster is in, and what was done to it.
type Report struct {
	Nodes map[string]NodeReport `json:"nodes"`
	// Pods counts those that are bound to each node.
	Pods map[string]int `json:"pods"`
	// Requests counts the calls to the API by verb and resource, as in "create pods/eviction".
	Requests map[string]int `json:"requests"`
	// Evictions counts the pods that were evicted, and RefusedEvictions the tries that a budget stopped.
	Evictions        int `json:"evictions"`
	RefusedEvictions int `json:"refused_evictions"`
	// BudgetWait adds up, over the nodes, the time from the first refused eviction to the last granted one.
	BudgetWait time.Duration `json:"budget_wait_ns"`
	// LowestReady is the fewest pods that ever served under each budget, by namespace/name.
	// A pod on a machine that is down does not serve, whatever its status says.
	LowestReady map[string]int `json:"lowest_ready"`
	// Violations are the harm done: a broken budget, a lifted operator's cordon, a pod killed
	// before it could stop, or a cordoned node that went down with a volume attached.
	Violations []string `json:"violations"`
}

// A NodeReport is the state of one Node.
type NodeReport struct {
	Ready       bool              `json:"ready"`
	Cordoned    bool              `json:"cordoned"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Taints are written key[=value]:effect.
	Taints []string `json:"taints,omitempty"`
}

// Report describes the cluster as it is now.
func (c *Cluster) Report() (report Report) {
	c.do(func() {
		report = Report{
			Nodes:            map[string]NodeReport{},
			Pods:             map[string]int{},
			Requests:         map[string]int{},
			Evictions:        c.record.evictions,
			RefusedEvictions: c.record.refusedEvictions,
			BudgetWait:       c.record.budgetWait,
			LowestReady:      map[string]int{},
			Violations:       append([]string{}, c.record.violations...),
		}
		for name, m := range c.machines {
			report.Nodes[name], report.Pods[name] = reportNode(m.node), int(m.load.pods)
		}
		for call, count := range c.record.requests {
			report.Requests[call.String()] = count
		}
		for budget, pods := range c.record.serving {
			report.LowestReady[budget.String()] = int(pods.lowest)
		}
	})
	return report
}

func reportNode(node *corev1.Node) NodeReport {
	report := NodeReport{
		Ready: readyStatus(node) == corev1.ConditionTrue, Cordoned: node.Spec.Unschedulable,
		Labels: maps.Clone(node.Labels), Annotations: maps.Clone(node.Annotations),
	}
	for _, taint := range node.Spec.Taints {
		report.Taints = append(report.Taints, taint.ToString())
	}
	return report
}

// A record gathers what the report will say.
type record struct {
	requests                    map[permission]int
	evictions, refusedEvictions int
	serving                     map[key]servingPods
	violations                  []string
	budgetWait                  time.Duration
	// waitingSince holds, for each node that was refused an eviction, up to when its wait is counted.
	waitingSince map[string]time.Time
	// excused is set while a fault takes pods down.
	excused bool
}

type servingPods struct{ current, lowest int32 }

func newRecord() record {
	return record{requests: map[permission]int{}, serving: map[key]servingPods{}, waitingSince: map[string]time.Time{}}
}

func (r *record) noteRefusal(node string) {
	r.refusedEvictions++
	if r.waitingSince[node].IsZero() {
		r.waitingSince[node] = time.Now()
	}
}

func (r *record) noteEviction(node string) {
	r.evictions++
	if since, waited := r.waitingSince[node]; waited {
		r.budgetWait += time.Since(since)
		r.waitingSince[node] = time.Now()
	}
}

func (r *record) violate(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.violations, text) {
		r.violations = append(r.violations, text)
	}
}

// noteServing counts only a fall as a violation: a budget may well begin, or be raised, above what it has.
func (r *record) noteServing(budget key, serving, desired int32) {
	pods, known := r.serving[budget]
	if !known {
		pods.lowest = serving
	}
	if serving < pods.current && !r.excused {
		pods.lowest = min(pods.lowest, serving)
		if serving < desired {
			r.violate("budget %s fell to %d ready pods, and needs %d", budget, serving, desired)
		}
	}
	pods.current = serving
	r.serving[budget] = pods
}
