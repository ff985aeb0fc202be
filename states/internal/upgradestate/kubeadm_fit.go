package upgradestate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/states/internal/kit"
	"orchd/states/internal/verdict"
	"orchd/states/site"
)

func kubeadmFitKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name: "kubeadm.fit",
		Doc: "The verdict on an upgrade: names at once all that would stop it or that it would break, on each host that the run upgrades and for each of its hops. " +
			"It downloads the packages and the images, and installs nothing.",
		Traits: state.Looks,
		Needs:  slices.Concat(kube.ToUpgrade, kube.ToSurvey),
		New:    func() state.State { return &fit{site: s, Timeout: 30 * time.Minute} },
	}
}

type fit struct {
	state.Probe
	Goal    `yaml:",inline"`
	Kubeadm `yaml:",inline"`
	Pillar  json.RawMessage   `yaml:"pillar" doc:"The pillar, whose settings for kubelets are no hand edits."`
	Discard bool              `yaml:"discard_edits" doc:"Only warn of the edits that would be lost."`
	Ignored []verdict.Subject `yaml:"ignore_findings" doc:"The subjects whose blockers are only warnings: hosts, images, flags, apis, services."`
	Timeout time.Duration     `yaml:"timeout" doc:"How long one host may take, with its downloads."`

	site *site.Site
}

func (f *fit) Validate() error {
	for _, subject := range f.Ignored {
		if !slices.Contains(verdict.Ignorable, subject) {
			return fmt.Errorf("ignore_findings: %q is none of %s", subject, abridge.Join(verdict.Ignorable, ", "))
		}
	}
	return errors.Join(f.Goal.Validate(), kit.Positive("timeout", f.Timeout), kubeadm.ValidatePatches(f.Patches))
}

func (f *fit) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	findings, err := verdict.Reach(ctx, f.site, call, verdict.Question{
		Target: f.target(), Patches: f.Patches, Pillar: f.Pillar, DiscardEdits: f.Discard, IgnoredByKubeadm: f.Ignore, HostTimeout: f.Timeout,
	})
	if err != nil {
		return state.Verdict{}, err
	}
	blockers, warnings := findings.Lines(f.Ignored)
	kit.WarnAll(call, warnings)
	if len(blockers) > 0 {
		return state.Verdict{}, state.Permanent(fmt.Errorf("the cluster is not ready for %s:\n- %s", f.target(), strings.Join(blockers, "\n- ")))
	}
	return kit.Satisfied(fmt.Sprintf("nothing stands in the way of %s", f.target()))
}
