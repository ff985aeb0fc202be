package proof

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/etcd/hedge"
	"orchd/modules/kube"
	"orchd/modules/ssh"
)

// What a probe pod can show. The names are stored in a Baseline.
const (
	pathStart   = "start"
	pathReach   = "reach"   // from another node to the pod
	pathPeers   = "peers"   // from the pod to pods on other nodes
	pathService = "service" // from the pod to the API's Service
	pathDNS     = "dns"     // from the pod to its name server
	pathKubelet = "kubelet" // from another node to the kubelet, as `kubectl logs` needs
)

var (
	paths       = []string{pathStart, pathReach, pathPeers, pathService, pathDNS, pathKubelet}
	insidePaths = []string{pathPeers, pathService, pathDNS}
)

const (
	// probePort is closed in the pod. Its refusal is the answer.
	probePort   = "8080"
	dialTimeout = 2 * time.Second
)

// tryPaths returns those that do not work. It leaves out those that have worked, and those that never did.
func (e *Exam) tryPaths(ctx context.Context, pod kube.Probe) (map[string]*fault, error) {
	p, faults := e.probe, map[string]*fault{}
	skip := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !p.passed[path] && (p.expected == nil || p.expected[path]) })
	note := func(path string, err error) {
		switch {
		case errors.Is(err, errNoWitness):
			if path == pathReach && !p.early && len(e.witnesses()) > 0 {
				e.prover.warnOnce(e.call, "witness", "nothing proves that the pods of %s can be reached: %v", e.host.Name, err)
			}
		case err != nil:
			faults[path] = &fault{error: err, key: path, patience: networkPatience}
		default:
			p.passed[path] = true
		}
	}
	var unreached error
	if !slices.Contains(skip, pathReach) {
		unreached = e.dialFromOthers(ctx, net.JoinHostPort(pod.Address, probePort), true)
	}
	inside, err := e.lookInside(ctx, pod, skip)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(skip, pathReach) {
		if unreached == nil && inside.one("segments") == "0" {
			unreached = errors.New("a firewall refuses the connection before it arrives")
		}
		if unreached != nil && !errors.Is(unreached, errNoWitness) {
			unreached = fmt.Errorf("a probe pod on %s cannot be reached from other nodes: %w", e.host.Name, unreached)
		}
		note(pathReach, unreached)
	}
	for _, path := range insidePaths {
		if result := inside.one(path); result == "ok" {
			note(path, nil)
		} else if result != "" {
			note(path, fmt.Errorf("a probe pod on %s %s", e.host.Name, result))
		}
	}
	if s := e.vitals.settings; s != nil && !slices.Contains(skip, pathKubelet) {
		err := e.dialFromOthers(ctx, net.JoinHostPort(e.node.Address, strconv.Itoa(s.Port)), false)
		if err != nil {
			err = fmt.Errorf("the kubelet on %s cannot be reached from other nodes: %w", e.host.Name, err)
		}
		note(pathKubelet, err)
	}
	for _, f := range faults {
		f.words = func(ctx context.Context) string { return e.prover.networkWords(ctx, e.host) }
	}
	return faults, ctx.Err()
}

func (e *Exam) lookInside(ctx context.Context, pod kube.Probe, skip []string) (answer, error) {
	if e.probe.opaque = !e.vitals.shows(pod.ContainerID); e.probe.opaque {
		return nil, nil
	}
	const mostPeers = 2
	client, err := e.prover.world.Kube()
	if err != nil {
		return nil, err
	}
	peers, err := client.DNSPodsAwayFrom(ctx, e.host.Name)
	if err != nil {
		return nil, err
	}
	return e.prover.ask(ctx, e.host, map[string]string{
		"ORCHD_CONTAINER": pod.ContainerID, "ORCHD_SKIP": strings.Join(skip, "|"), "ORCHD_PEERS": strings.Join(peers[:min(len(peers), mostPeers)], " "),
	}, "net", "inside")
}

var errNoWitness = errors.New("no other node can be asked")

// dialFromOthers succeeds if one of a few other Nodes gets an answer from the address.
func (e *Exam) dialFromOthers(ctx context.Context, address string, refusalCounts bool) error {
	witnesses := e.witnesses()
	if len(witnesses) == 0 {
		return errNoWitness
	}
	unusable := []error{ssh.ErrUnreachable, ssh.ErrLogin, ssh.ErrHostKey, ssh.ErrConnectionLost, ssh.ErrForwardingRefused}
	failures := make(chan error, len(witnesses))
	_, err := hedge.First(ctx, witnesses, func(ctx context.Context, h *state.Host) (struct{}, error) {
		// The login must not count against the time for the dial.
		if _, err := e.prover.world.Runner(h).Run(ctx, ssh.Command{Script: ":"}); err != nil {
			return struct{}{}, err
		}
		dialing, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		conn, err := e.prover.world.Tunnel(h)(dialing, address)
		switch {
		case err == nil:
			_ = conn.Close() // that it opened is the answer
		case slices.ContainsFunc(unusable, func(class error) bool { return errors.Is(err, class) }):
		case refusalCounts && strings.Contains(strings.ToLower(err.Error()), "connection refused"):
			err = nil
		case dialing.Err() != nil:
			failures <- fmt.Errorf("%s gets no answer from %s", h.Name, address)
		default:
			failures <- err
		}
		return struct{}{}, err
	}, nil)
	switch {
	case err == nil:
		return nil
	case len(failures) > 0:
		return <-failures
	}
	return fmt.Errorf("%w: %w", errNoWitness, err)
}

// witnesses are the same before and after. Control planes come first, since they are not rolled beside other Nodes.
func (e *Exam) witnesses() []*state.Host {
	const each = 2
	var controlPlanes, workers []*state.Host
	for h := range e.others {
		if h.HasRole(state.RoleControlPlane) {
			controlPlanes = append(controlPlanes, h)
		} else if len(workers) < each {
			workers = append(workers, h)
		}
		if len(controlPlanes) >= each && len(workers) == each {
			break
		}
	}
	return append(controlPlanes[:min(len(controlPlanes), each)], workers...)
}

// others yields the other Nodes that were in service when the run began, and stay.
func (e *Exam) others(yield func(*state.Host) bool) {
	run := e.call.Run
	for _, h := range run.Hosts {
		away := h.Name == e.host.Name || !h.Node || h.Down != "" || h.LoginError != "" || h.LeftCordoned() ||
			run.Does(state.RemovesNode, h) && !run.Does(state.Joins, h)
		if !away && !yield(h) {
			return
		}
	}
}
