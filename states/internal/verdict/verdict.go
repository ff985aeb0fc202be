// Package verdict finds out, before an upgrade begins, all that would stop it or that it would break.
// It fills a scratch folder and the image cache on the hosts, and changes nothing else.
package verdict

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kubeadm/upgrade"
	"orchd/states/internal/settings"
	"orchd/states/site"
)

// parallelHosts is low for a check, since each host downloads.
const parallelHosts = 16

// A Question is the upgrade that is to be judged. The run's hosts say which hops they take before the target.
type Question struct {
	Target *upgrade.Version
	// Patches is a folder on the hosts, or empty.
	Patches      string
	Pillar       json.RawMessage
	DiscardEdits bool
	// IgnoredByKubeadm names those of kubeadm's own checks that may fail.
	IgnoredByKubeadm []string
	HostTimeout      time.Duration
}

// An inquiry is the work of one Reach.
type inquiry struct {
	Question
	*Findings
	site   *site.Site
	client *kube.Client
	run    *state.Run
	config upgrade.Config
	// settings is nil if the kubelets' configuration cannot be read.
	settings *settings.Configuration
	absent   Addons
}

// Reach looks at the cluster and at every host that the run upgrades. It goes on after a finding, and fails only if it cannot begin.
func Reach(ctx context.Context, s *site.Site, call *state.Call, question Question) (*Findings, error) {
	q := &inquiry{Question: question, Findings: &Findings{}, site: s, run: call.Run}
	hosts := call.Run.HostsWith(state.UpgradesControlPlane | state.UpgradesKubelet)
	if len(hosts) == 0 {
		return q.Findings, nil
	}
	if err := q.readCluster(ctx); err != nil {
		return nil, err
	}
	var group errgroup.Group
	var through atomic.Int32
	group.SetLimit(parallelHosts)
	call.Waiting("the hosts to fetch %s, and to judge it", q.Target)
	group.Go(func() error {
		q.lookAtCluster(ctx)
		return nil
	})
	for _, h := range hosts {
		group.Go(func() error {
			(&hostInquiry{q, h, s.SSH(h)}).look(ctx)
			if done := int(through.Add(1)); done%parallelHosts == 0 {
				call.Waiting("%d more hosts to fetch %s, and to judge it", len(hosts)-done, q.Target)
			}
			return nil
		})
	}
	_ = group.Wait() // what fails is a finding
	return q.Findings, ctx.Err()
}

func (q *inquiry) readCluster(ctx context.Context) (err error) {
	if q.client, err = q.site.Kube(); err != nil {
		return err
	}
	text, err := q.client.PublishedConfiguration(ctx)
	if err != nil {
		return err
	}
	if q.config, err = upgrade.ParseConfig(text); err != nil {
		return err
	}
	if q.settings, err = settings.Load(ctx, q.site, q.Pillar, q.Patches); err != nil {
		q.settings = nil
		q.unchecked(Edits, "", "the kubelets' own settings", err)
	}
	q.absent, err = AbsentAddons(ctx, q.client.API())
	return err
}

// lookAtCluster is for what the API servers' new version means. A run that moves only kubelets changes none of it.
func (q *inquiry) lookAtCluster(ctx context.Context) {
	if q.Target.Minor() > knownMinor {
		q.warn(APIs, "", fmt.Sprintf("this orchd knows Kubernetes up to 1.%d, so of %s it knows only what the programs and the API servers say", knownMinor, q.Target),
			"read the release notes for removed APIs and for what hosts and etcd need, or get a newer orchd")
	}
	if !q.run.Has(state.UpgradesControlPlane) {
		return
	}
	q.lookAtCallers(ctx)
	q.lookAtWriters(ctx, q.client.API())
	q.lookAtHelm(ctx, q.client.API())
	q.lookAtWebhooks(ctx, q.client.API())
	q.lookAtAggregatedAPIs(ctx, q.client.API())
	q.lookAtAddons(ctx, q.client.API())
}

// oldest returns the version of the control plane that is furthest behind.
func (q *inquiry) oldest() *upgrade.Version {
	versions := []string{q.Target.String()}
	for _, h := range q.run.Hosts {
		versions = append(versions, h.Facts["control_plane_version"])
	}
	return upgrade.Oldest(slices.DeleteFunc(versions, func(version string) bool { return version == "" })...)
}
