package state

// Traits say what a kind does. The engine and the other kinds go by them, and never by its name.
type Traits uint

// The traits. The engine acts on those up to Halts; the others are for Run.Does and its like.
const (
	// Looks marks a kind that embeds Probe. `orchd plan` runs it in pre-checks and nowhere else.
	Looks Traits = 1 << iota
	// Health marks a probe whose pre-check `orchd resume` repeats before it starts another host.
	Health
	// Login marks a kind that runs commands on its host, which therefore must be up.
	Login
	// Prepares marks a kind that readies a host for disruption, such as a cordon or a drain.
	// It is not released once a later step has disrupted the host. A resumed run checks it
	// again before it disrupts the host further.
	Prepares
	// Disrupts marks a kind that may leave its host unfit for work if it, or a later step, fails.
	Disrupts
	// Restores marks a kind that ends what the Prepares kinds before it began.
	Restores
	// Halts marks a kind that takes the whole machine down, so orchd's own host must come last.
	Halts

	// RestartsControlPlane marks a kind that may take its host's etcd member or API server down for a while.
	RestartsControlPlane
	// StopsControlPlane marks a kind that may take them down and leave them so.
	StopsControlPlane
	// ChangesStaticPods marks a kind on which the kubelet acts only some seconds later.
	ChangesStaticPods
	// AcceptsDowntime marks the operator's consent that an etcd of two members pauses.
	AcceptsDowntime
	// Cordons marks a kind that cordons its host's Node for the run.
	Cordons
	// Drains marks a kind that evicts the Node's pods.
	Drains
	// AwaitsWorkloads marks a kind that waits until the evicted pods run again.
	AwaitsWorkloads
	// Updates marks a kind that brings its host up to date, or finishes that.
	Updates
	// TracksMigrations marks a kind that records whether a control plane's migrations are due.
	TracksMigrations
	// UpgradesControlPlane marks a kind that moves its host's control plane to another version.
	UpgradesControlPlane
	// UpgradesKubelet marks a kind that moves its host's kubelet to another version.
	UpgradesKubelet
	// MatchesClusterVersion marks a kind that gives a spare the cluster's version of kubeadm and the kubelet.
	MatchesClusterVersion
	// Joins marks a kind after which its host is a Node.
	Joins
	// RemovesMember marks a kind after which its host has no etcd member.
	RemovesMember
	// RemovesNode marks a kind after which its host has no Node.
	RemovesNode
	// Wipes marks a kind that erases the cluster's credentials from its host.
	Wipes
	// Recreates marks a kind after which another machine may answer under its host's name.
	Recreates
	// LeavesReceipts marks a kind whose scripts leave receipts on the host, to be removed when the run is over.
	LeavesReceipts
	// Asserts marks a kind that only tests an expression, so that its name says nothing of what failed.
	Asserts
	// LeavesOutBlocked marks a policy that can leave out the Nodes that cannot be drained.
	LeavesOutBlocked
	// Validates marks a kind that compares its host with what it was before the run changed it.
	// After a Restores kind it only watches, so an interrupt ends it.
	Validates
	// ProbesWithPod marks a kind that starts a pod on its host's Node for that.
	ProbesWithPod
	// RunsScripts marks a kind that runs the user's own commands.
	RunsScripts
	// ChangesPackages marks a kind that runs the scripts of packages.
	ChangesPackages
	// Erases marks a kind that removes more than is kept for a rollback.
	Erases
	// That makes 32, which is all that a uint holds on every machine.
)

// Has reports whether t includes trait, or any of several.
func (t Traits) Has(trait Traits) bool { return t&trait != 0 }

// A Declarer is a State with traits that depend on its arguments: a restart of containerd is not one of nginx.
// The scheduler does not see them, so they must come after Halts.
type Declarer interface {
	StepTraits() Traits
}

// TraitsOf returns the traits of one of the kind's steps, which may be nil.
func (k *Kind) TraitsOf(step State) Traits {
	if declarer, ok := step.(Declarer); ok {
		return k.Traits | declarer.StepTraits()
	}
	return k.Traits
}
