package configstate

import (
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/internal/settings"
	"orchd/states/site"
)

func kubeadmPublishedKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:  "kubeadm.published",
		Doc:   "Writes the pillar's settings into kubeadm's ConfigMaps, where joins and upgrades find them, once every Node in service has them.",
		Needs: slices.Concat(settings.ToLoad, []kube.Permission{kube.KubeadmPublication.To("update"), kube.KubeletPublication.To("update")}),
		New:   func() state.State { return &published{site: s} },
	}
}

type published struct {
	Wanted `yaml:",inline"`

	site *site.Site
}

func (p *published) Check(ctx context.Context, _ *state.Call) (state.Verdict, error) {
	configuration, err := settings.Load(ctx, p.site, p.Pillar, p.Patches)
	if err != nil {
		return state.Verdict{}, err
	}
	if due := configuration.Unpublished(); len(due) > 0 {
		return state.Verdict{Note: "write " + strings.Join(due, "; ")}, nil
	}
	return kit.Satisfied("the ConfigMaps have the settings")
}

func (p *published) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := p.site.Kube()
	if err != nil {
		return state.Outcome{}, err
	}
	configuration, err := settings.Load(ctx, p.site, p.Pillar, p.Patches)
	if err != nil {
		return state.Outcome{}, err
	}
	behind, err := hostsBehind(ctx, configuration, call.Run.Hosts)
	if err != nil {
		return state.Outcome{}, err
	}
	var written []string
	for _, d := range []settings.Document{configuration.Kubeadm, configuration.Kubelet} {
		if len(d.Differences()) == 0 {
			continue
		}
		if hosts := behind[d.Publication]; len(hosts) > 0 {
			call.Warn("the ConfigMap %s stays as it is until %s have the settings too; an upgrade before then would drop them", d.ConfigMap, abridge.Join(hosts, ", "))
			continue
		}
		text, err := d.WantedText()
		if err == nil {
			err = client.Republish(ctx, d.Publication, call.Run.ID, d.Text, text)
		}
		if err != nil {
			return state.Outcome{}, err
		}
		written = append(written, "wrote "+d.ConfigMap)
	}
	return state.Outcome{Changed: len(written) > 0 || call.Repeat, Note: strings.Join(written, ", ")}, nil
}

// hostsBehind looks again at the hosts that differed when the run began, and lists by publication those that still do.
func hostsBehind(ctx context.Context, configuration *settings.Configuration, hosts []*state.Host) (map[kube.Publication][]string, error) {
	const parallelHosts = 32
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(parallelHosts)
	behind := map[kube.Publication][]string{}
	for _, h := range hosts {
		if h.DriftUnknown != "" && h.Down == "" {
			for _, publication := range publications {
				behind[publication] = append(behind[publication], h.Name) // it has proved nothing
			}
		}
	}
	for _, h := range hosts {
		if len(h.Drift) == 0 || h.Down != "" {
			continue
		}
		group.Go(func() error {
			changes, err := configuration.Changes(ctx, h)
			mu.Lock()
			defer mu.Unlock()
			for _, change := range changes {
				publication := kube.KubeadmPublication
				if change.Component == settings.Kubelet {
					publication = kube.KubeletPublication
				}
				behind[publication] = slices.Compact(slices.Sorted(slices.Values(append(behind[publication], h.Name))))
			}
			return err
		})
	}
	return behind, group.Wait()
}
