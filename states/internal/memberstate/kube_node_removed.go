package memberstate

import (
	"context"
	"fmt"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func kubeNodeRemovedKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "kube.node_removed",
		Doc:    "Remembers the host as removed, with its labels, taints and cordon, and deletes its Node and the pods left on it.",
		Scope:  state.Targeted,
		Traits: state.Disrupts | state.RemovesNode,
		Needs:  kube.ToDeleteNode,
		New:    func() state.State { return &nodeRemoved{site: s, Timeout: time.Minute} },
	}
}

type nodeRemoved struct {
	Stopped bool          `yaml:"stopped" doc:"The host is known to run nothing. Otherwise a Node with attached volumes or StatefulSet pods must be out of service."`
	Timeout time.Duration `yaml:"timeout" doc:"How long to wait for its volumes to detach, and then for the Node to go."`

	site *site.Site
}

func (n *nodeRemoved) Validate() error { return kit.Positive("timeout", n.Timeout) }

func (n *nodeRemoved) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	client, node, err := findNode(ctx, n.site, call.Host.Name)
	if err != nil {
		return state.Verdict{}, err
	}
	if node != nil {
		return state.Verdict{Note: "delete the Node"}, nil
	}
	pods, err := client.PodNames(ctx, call.Host.Name)
	if err != nil {
		return state.Verdict{}, err
	}
	departure, err := departureOf(ctx, client, call.Host.Name)
	if err != nil {
		return state.Verdict{}, err
	}
	if departure != nil && departure.Returns == returns(call) && len(pods) == 0 {
		return kit.Satisfied("already removed")
	}
	return state.Verdict{Note: "remember it as removed"}, nil
}

func (n *nodeRemoved) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, node, err := findNode(ctx, n.site, call.Host.Name)
	if err != nil {
		return state.Outcome{}, err
	}
	if node != nil && !n.Stopped {
		if err := checkNoWriters(ctx, client, *node); err != nil {
			return state.Outcome{}, fmt.Errorf("%w to delete the Node: %w", state.ErrRefused, err)
		}
	}
	if err := remember(ctx, client, call.Host, node, returns(call)); err != nil {
		return state.Outcome{}, err
	}
	note := "remembered as removed"
	if node != nil {
		note, err = "deleted the Node", n.delete(ctx, call, client, *node)
	}
	if err == nil {
		err = purge(ctx, call, client)
	}
	return state.Outcome{Changed: err == nil, Note: note}, err
}

// returns reports whether the run both deletes the host's Node and joins the host.
func returns(call *state.Call) bool {
	return call.Run.Does(state.RemovesNode, call.Host) && call.Run.Does(state.Joins, call.Host)
}

// remember keeps an earlier entry once the Node has gone, or is one that was never given its labels and taints.
// A Node whose recreation begins comes back as it is now.
func remember(ctx context.Context, client *kube.Client, h *state.Host, node *kube.Node, returns bool) error {
	earlier, err := departureOf(ctx, client, h.Name)
	if err != nil {
		return err
	}
	if earlier.Covers(node) && (node == nil || earlier.Returns || !returns) {
		earlier.Returns = returns
		return client.RecordDeparture(ctx, h.Name, *earlier)
	}
	departure := kube.Departure{Role: state.RoleEtcd, Address: h.Address, At: time.Now().UTC().Truncate(time.Second), Returns: returns}
	if node != nil {
		departure.Role, departure.Profile = state.RoleWorker, new(node.Profile())
		if node.ControlPlane {
			departure.Role = state.RoleControlPlane
		}
	}
	return client.RecordDeparture(ctx, h.Name, departure)
}

func (n *nodeRemoved) delete(ctx context.Context, call *state.Call, client *kube.Client, node kube.Node) error {
	// The taint detaches the volumes of deleted pods at once, but only while its Node is there.
	if node.OutOfService() {
		if err := purge(ctx, call, client); err != nil {
			return err
		}
		detaching, cancel := context.WithTimeout(ctx, n.Timeout)
		defer cancel()
		if err := client.AwaitDetached(detaching, node.Name, kit.Waiting(call)); err != nil {
			call.Warn("%v; its pod cannot start elsewhere until it is detached", err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, n.Timeout)
	defer cancel()
	return client.DeleteNode(ctx, node, kit.Waiting(call))
}

func purge(ctx context.Context, call *state.Call, client *kube.Client) error {
	pods, err := client.PurgePods(ctx, call.Host.Name)
	if len(pods) > 0 {
		call.Warn("these pods on %s were deleted without waiting for them to stop: %s", call.Host.Name, strings.Join(pods, ", "))
	}
	return err
}
