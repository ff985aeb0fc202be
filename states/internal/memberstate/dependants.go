package memberstate

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"

	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/ssh"
	"orchd/states/site"
)

// serversScript prints "FILE server: URL" for the kubeconfigs on which a node's work depends, and none of their keys.
const serversScript = `for name in kubelet controller-manager scheduler; do
	file=/etc/kubernetes/$name.conf
	[ ! -f $file ] || echo "$file" $(grep -E '^ *"?server"?:' $file)
done`

var serverLine = regexp.MustCompile(`(?m)^(\S*) +"?server"?: *["']?([^\s"',]+)`)

// checkNoneDepends fails if another node reaches the API through call.Host alone, whatever the cluster publishes.
func checkNoneDepends(ctx context.Context, s *site.Site, call *state.Call, client *kube.Client, nodes []kube.Node) error {
	const parallelHosts = 32
	target := call.Host
	own := []string{target.Name, target.Address}
	for _, node := range nodes {
		if node.Name == target.Name {
			own = append(own, node.Address)
		}
	}
	others := slices.DeleteFunc(slices.Clone(call.Run.Hosts), func(h *state.Host) bool { return !h.Node || h.Name == target.Name })
	found, unasked := make([][]string, len(others)), make([]string, len(others))
	var group errgroup.Group
	group.SetLimit(parallelHosts)
	for i, h := range others {
		if unasked[i] = h.Name; !h.Up || h.LoginError != "" {
			continue
		}
		group.Go(func() error {
			output, err := host.Execute(ctx, s.SSH(h), ssh.Command{Script: serversScript})
			if err == nil {
				unasked[i] = ""
			}
			for _, match := range serverLine.FindAllStringSubmatch(output, -1) {
				if leadsOnlyTo(ctx, s.SSH(h), match[2], own) {
					found[i] = append(found[i], fmt.Sprintf("%s on %s names %s", match[1], h.Name, match[2]))
				}
			}
			return nil
		})
	}
	_ = group.Wait() // the failures are in unasked
	dependants := slices.Concat(found...)
	asked := slices.Index(unasked, "")
	if text, err := client.ProxyKubeconfig(ctx); err == nil && asked >= 0 {
		if match := serverLine.FindStringSubmatch(text); match != nil && leadsOnlyTo(ctx, s.SSH(others[asked]), match[2], own) {
			dependants = append(dependants, "the ConfigMap kube-system/kube-proxy names "+match[2])
		}
	}
	if len(dependants) > 0 {
		return state.Permanent(fmt.Errorf("other nodes reach the API through %s itself: %s; first point them at an endpoint that outlives it, and restart what reads them",
			target.Name, abridge.Join(dependants, "; ")))
	}
	if unasked = slices.DeleteFunc(unasked, func(name string) bool { return name == "" }); len(unasked) > 0 {
		call.Warn("orchd cannot tell whether the kubelet.conf of %s names %s", abridge.Join(unasked, ", "), target.Name)
	}
	return ctx.Err()
}

// leadsOnlyTo resolves the server's name as the host does.
func leadsOnlyTo(ctx context.Context, r host.Runner, server string, own []string) bool {
	parsed, err := url.Parse(server)
	if err != nil || parsed.Hostname() == "" {
		return false
	}
	addresses := []string{parsed.Hostname()}
	if _, err := netip.ParseAddr(addresses[0]); err != nil {
		if resolved, err := host.Resolve(ctx, r, addresses[0]); err == nil {
			addresses = resolved
		}
	}
	return !slices.ContainsFunc(addresses, func(address string) bool { return !slices.Contains(own, address) })
}
