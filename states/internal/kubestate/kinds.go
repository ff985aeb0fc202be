// Package kubestate holds the kube.* kinds and policies.
package kubestate

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/site"
)

const (
	drainKind  = "kube.drain"
	rebootKind = "host.reboot"
)

var toValidate = append([]kube.Permission{{Verb: "get", Path: "/readyz"}}, kube.ToSurvey...)

// A kind comes with the API calls that it makes, for kube.permitted.
type kind struct {
	state.Kind
	needs []kube.Permission
}

// Kinds returns the kube.* kinds.
func Kinds(s *site.Site) []state.Kind {
	var all []state.Kind
	for _, k := range kinds(liveSite{s}) {
		all = append(all, k.Kind)
	}
	return all
}

// The entries have no field names, so one without its needs does not compile.
func kinds(w world) []kind {
	return []kind{
		{state.Kind{
			Name: "kube.cordon", Scope: state.Targeted, Traits: state.Prepares,
			Doc: "Cordons the Node and takes it out of external load balancers, and records on it what orchd changed.",
			New: func() state.State { return &cordon{world: w, Exclude: true} },
		}, kube.ToHold},
		{state.Kind{
			Name: drainKind, Scope: state.Targeted, Traits: state.Prepares,
			Doc: "Evicts the pods of a cordoned Node within their budgets, and waits until they are gone and their volumes detached.",
			New: func() state.State { return &drain{world: w, Timeout: 10 * time.Minute} },
		}, slices.Concat(kube.ToDrain, kube.ToHold)},
		{state.Kind{
			Name: "kube.drainable", Traits: state.Looks,
			Doc: "Reports every pod that would stop one of the run's drains, or suffer from it, each with its remedy.",
			New: func() state.State { return &drainable{world: w} },
		}, kube.ToForecast},
		{state.Kind{
			Name: "kube.uncordon", Scope: state.Targeted, Traits: state.Restores,
			Doc: "Puts back what kube.cordon changed. An operator's cordon or label stays.",
			New: func() state.State { return &uncordon{world: w} },
		}, kube.ToHold},
		{state.Kind{
			Name: "kube.ready", Scope: state.Targeted, Traits: state.Looks | state.Login,
			Doc: "Waits until the Node is Ready and reports the host's present boot ID.",
			New: func() state.State { return &ready{world: w, Timeout: 5 * time.Minute} },
		}, kube.ToRead},
		{state.Kind{
			Name: "kube.validate", Traits: state.Looks | state.Login,
			Doc: "Waits until the Node, its critical DaemonSet pods, its control plane and its etcd member work. " +
				"Without a target it checks every host that was not down.",
			New: func() state.State { return &validate{world: w, Timeout: 5 * time.Minute} },
		}, toValidate},
		{state.Kind{
			Name: dirtyKind, Scope: state.Targeted,
			Doc: "Notes on a Node with another revision that its spec is changing, so that it stays stale even if the change is taken back.",
			New: func() state.State { return &recordDirty{world: w} },
		}, kube.ToHold},
		{state.Kind{
			Name: recordKind, Scope: state.Targeted,
			Doc: "Records the time and the spec's revision on the Node, and clears an operator's request for an update.",
			New: func() state.State { return &recordUpdate{world: w} },
		}, kube.ToHold},
		{state.Kind{
			Name: "kube.migration", Scope: state.Targeted,
			Doc: "Records on the Node whether its migrations are still to run. Later runs see that as host.migration_due.",
			New: func() state.State { return &migration{world: w} },
		}, kube.ToHold},
		{state.Kind{
			Name: "kube.healthz", Traits: state.Looks | state.Health,
			Doc: "Waits for /healthz and /readyz on each API server, and then through the kubeconfig's server.",
			New: func() state.State {
				return &healthz{world: w, RequestTimeout: 30 * time.Second, Timeout: 5 * time.Minute}
			},
		}, kube.ToProbe},
		{state.Kind{
			Name: "kube.permitted", Traits: state.Looks,
			Doc: "Checks that the kubeconfig's user may make every API call of the run.",
			New: func() state.State { return &permitted{world: w} },
		}, nil}, // anyone may ask what they are allowed
		{state.Kind{
			Name: "kube.none_stranded", Traits: state.Looks,
			Doc: "Refuses while a Node that an earlier run left cordoned is down or fails validation.",
			New: func() state.State { return &noneStranded{world: w, Timeout: 15 * time.Second} },
		}, toValidate},
	}
}

// Policies returns the kube.* admission policies.
func Policies(s *site.Site) []state.PolicyKind {
	return []state.PolicyKind{{
		Name: "kube.control_planes_updated",
		Doc:  "Leaves every host out if a control plane needs an update that this run does not give it.",
		New:  func() state.Policy { return &controlPlanesUpdated{} },
	}, {
		Name: "kube.migrated",
		Doc:  "Leaves every host out if a policy has left out a host that has a kube.migration step.",
		New:  func() state.Policy { return &migrated{} },
	}, {
		Name: budgetsAllowPolicy,
		Doc:  "Starts only Nodes whose drains need not wait for a disruption budget, and decides the size of an automatic batch.",
		New: func() state.Policy {
			return &budgetsAllow{world: liveSite{s}, Timeout: 10 * time.Minute, Topology: corev1.LabelTopologyZone}
		},
	}}
}
