package runner

import (
	"context"
	"slices"
	"sync"

	"orchd/cmd/orchd/internal/discover"
	"orchd/engine/compile"
	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/modules/kube"
)

// takeClusterOrClaims is takeCluster, and for an emergency run also works under an alarm.
func (l *locks) takeClusterOrClaims(ctx context.Context, run, orchestration string, hosts []*state.Host, emergency bool) error {
	err := l.takeCluster(ctx, run, orchestration, hosts)
	if emergency && etcd.RefusesWrites(err) {
		return l.takeDuringAlarm(ctx, run, orchestration)
	}
	return err
}

// takeDuringAlarm lets an emergency run start while etcd takes no write, and so no Lease. It claims the
// control planes as under `lock: local`, and takes the Lease with its first change after the alarm.
func (l *locks) takeDuringAlarm(ctx context.Context, run, orchestration string) error {
	nodes, err := l.w.kube.Nodes(ctx)
	if err != nil {
		return withKind(Refused, err)
	}
	hosts := discover.Listed(l.w.configuredHosts(), nodes)
	for _, h := range hosts {
		if slices.ContainsFunc(nodes, func(node kube.Node) bool { return node.ControlPlane && node.Name == h.Name }) {
			h.Roles = []string{state.RoleControlPlane}
		}
	}
	l.w.warn("etcd has raised an alarm and takes no write, so the control planes are claimed over SSH until the Lease can be had")
	l.mode = compile.LockLocal
	defer func() { l.mode = compile.LockCluster }()
	if err := l.takeCluster(ctx, run, orchestration, hosts); err != nil {
		return err
	}
	var trying sync.Mutex
	l.catchUp = func(ctx context.Context) (err error) {
		trying.Lock()
		defer trying.Unlock()
		if l.extraLease == nil {
			err = l.tryLease(ctx, l.claims.holder)
		}
		if l.extraLease != nil {
			l.markExtra()
		}
		return err
	}
	return nil
}
