package hoststate

import (
	"context"

	"orchd/engine/state"
	"orchd/states/site"
)

// A cluster is what halting a host needs to know of etcd and Kubernetes.
type cluster interface {
	ClearToHalt(ctx context.Context, call *state.Call, allowDowntime bool) (done func(), err error)
	AwaitMember(ctx context.Context, call *state.Call, h *state.Host) error
	// nodes returns nil where there is no Kubernetes.
	nodes() nodes
}

// nodes is the part of *kube.Client that halting a host uses.
type nodes interface {
	CheckDrained(ctx context.Context, node string) (warnings []string, err error)
	RecordReboot(ctx context.Context, node, run, bootID string) error
	AwaitBoot(ctx context.Context, node, bootID string, waiting func(string)) error
}

type siteCluster struct{ *site.Site }

func (c siteCluster) nodes() nodes {
	if client, err := c.Kube(); err == nil {
		return client
	}
	return nil
}
