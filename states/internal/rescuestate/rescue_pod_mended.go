package rescuestate

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/kit"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

func rescuePodMendedKind(s *site.Site) kit.Kind {
	return onHost("rescue.pod_mended", "Waits for a pod of the control plane. If it does not come up, it restarts it, and then tries each earlier manifest. If none works, the host's own goes back.",
		func() state.State { return &podMended{step: step{s, triage.Mend, "see it healthy"}} })
}

type podMended struct {
	Pod string `yaml:"pod" arg:"required,short" enum:"etcd,kube-apiserver,kube-controller-manager,kube-scheduler" doc:"The static pod."`
	step
}

// The rungs of the ladder. Each candidate has one more. The host remembers which it is on, so that a resume goes on from there.
const (
	waiting = iota
	restarted
	firstCandidate
)

// healthy asks etcd for its quorum, since its probe fails under an alarm.
func (s step) healthy(ctx context.Context, call *state.Call, pod string) error {
	if pod == layout.Etcd {
		access, err := triage.Reach(ctx, s.site, call.Host)
		if err != nil {
			return err
		}
		return access.Cluster().Talk(ctx, func(line etcd.Line) error {
			_, err := triage.Alarms(ctx, line)
			return err
		})
	}
	manifest, _, err := triage.ReadPod(ctx, s.site.SSH(call.Host), pod)
	if err != nil {
		return err
	}
	output, err := s.run(ctx, call, `look_at "$ORCHD_POD" "$ORCHD_URL"`, env{"ORCHD_POD": pod, "ORCHD_URL": manifest.Health}, "")
	if err == nil && !triage.ParseAnswer(output).Has(pod+".healthy") {
		err = errors.New(pod + " is not healthy")
	}
	return err
}

func (p *podMended) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	// Under `orchd plan`, earlier steps are yet to stop it.
	if call.Run.ID != "" && p.healthy(ctx, call, p.Pod) == nil {
		return kit.Satisfied(p.Pod + " is healthy")
	}
	return state.Verdict{Note: "see " + p.Pod + " healthy"}, prescribed(call, triage.Mend)
}

// hasFailed judges a rung. A pod that runs gets longer, since it may only be waiting for the other hosts.
func (p *podMended) hasFailed(h *state.Host, rung, starts int, running bool, elapsed time.Duration) bool {
	toStart, toServe := 45*time.Second, 100*time.Second
	switch {
	case starts == 0 && (h.Facts[triage.BareFact] != "" || rung >= firstCandidate):
		toStart = patience // to pull its image
	case rung == waiting:
		toStart, toServe = 15*time.Second, time.Minute
	case p.Pod == layout.Etcd:
		toServe = patience // to open a large database
	}
	return !running && (starts >= 2 || elapsed > toStart) || running && elapsed > toServe
}

func (p *podMended) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	for {
		output, err := p.run(ctx, call, "look_at_ladder", env{"ORCHD_POD": p.Pod}, "")
		if err != nil {
			return state.Outcome{}, err
		}
		found := triage.ParseAnswer(output)
		rung, running := int(found.Number("rung")), found.Has(p.Pod+".age")
		trouble := fmt.Errorf("%s does not run", p.Pod)
		if running {
			if trouble = p.healthy(ctx, call, p.Pod); trouble == nil {
				return changed(p.Pod+" is healthy"+describe(rung), nil)
			}
		}
		if words := found.Text(p.Pod + ".words"); words != "" {
			trouble = fmt.Errorf("%w: %s", trouble, words)
		}
		call.Waiting("%s to come up%s", p.Pod, describe(rung))
		if p.hasFailed(call.Host, rung, len(found["start"]), running, time.Duration(found.Number("elapsed"))*time.Second) {
			if err := p.climb(ctx, call, rung+1, running, trouble); err != nil {
				return state.Outcome{}, err
			}
		}
		select {
		case <-ctx.Done():
			return state.Outcome{}, ctx.Err()
		case <-time.After(time.Second):
		}
	}
}

func (p *podMended) climb(ctx context.Context, call *state.Call, rung int, running bool, trouble error) error {
	values := env{"ORCHD_POD": p.Pod}
	if rung == restarted {
		_, err := p.run(ctx, call, "climb "+strconv.Itoa(rung), values, "")
		return err
	}
	original, candidates, err := p.candidates(ctx, call, p.Pod)
	if err != nil {
		return err
	}
	if next := rung - firstCandidate; next < len(candidates) {
		call.Warn("%v; so %s is replaced by %s. The host's own is under %s/%s", trouble, layout.Manifest(p.Pod), candidates[next].origin, triage.KeptDir, call.Run.ID)
		_, err := p.run(ctx, call, "climb "+strconv.Itoa(rung), values, manifestLine(p.Pod, candidates[next].text))
		return err
	}
	script, files, advice := `rm -f "$note"`, "", ""
	if len(candidates) > 0 && len(original) > 0 {
		script, files = "climb 0 && "+script, manifestLine(p.Pod, original)
	}
	if p.Pod == layout.Etcd && !running {
		script, advice = script+" && : >/run/orchd-rescue/unstartable", "; the next `orchd rescue` puts that down to its data"
	}
	_, err = p.run(ctx, call, script, values, files)
	return state.Permanent(errors.Join(fmt.Errorf("%w; neither a restart nor any of %d other manifests has helped%s", trouble, len(candidates), advice), err))
}

func describe(rung int) string {
	return []string{waiting: "", restarted: " after a restart", firstCandidate: " with another manifest"}[min(rung, firstCandidate)]
}
