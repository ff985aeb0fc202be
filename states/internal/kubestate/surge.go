package kubestate

import (
	"context"
	"slices"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kube/forecast"
)

// surgeKey is the memo's key for the Deployments that a drain scales, which no longer look single after a crash.
const surgeKey = "surge"

// surgeEndTimeout bounds scaling back, which outlives a drain that is cut short.
const surgeEndTimeout = 20 * time.Second

func (d *drain) noteSurges(ctx context.Context, client *kube.Client, node string, verdict *state.Verdict) error {
	if !d.Surge {
		return nil
	}
	var deployments []string
	err := client.Foresee(ctx, true, func(c forecast.Cluster) { deployments = c.Surges(node) })
	if len(deployments) > 0 {
		if verdict.Memo == nil {
			verdict.Memo = state.Memo{}
		}
		verdict.Memo[surgeKey] = strings.Join(deployments, " ")
	}
	verdict.Note += surgeRemark(verdict.Memo)
	return err
}

func surgeRemark(memo state.Memo) string {
	if memo[surgeKey] == "" {
		return ""
	}
	return ", with a second replica for " + strings.ReplaceAll(memo[surgeKey], " ", ", ")
}

// surgeWait keeps a budget's refusal from reading as if the surge had failed.
func surgeWait(memo state.Memo) string {
	if memo[surgeKey] == "" {
		return ""
	}
	return " (surge: a single replica leaves once its second is ready)"
}

// beginSurges need not wait: each budget refuses the eviction until the second replica is ready.
func beginSurges(ctx context.Context, client *kube.Client, call *state.Call) error {
	for deployment := range strings.FieldsSeq(call.Memo[surgeKey]) {
		if err := client.BeginSurge(ctx, deployment); err != nil {
			return err
		}
	}
	return nil
}

// endSurges only warns, since the end of the run tries again.
func endSurges(ctx context.Context, client *kube.Client, call *state.Call) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), surgeEndTimeout)
	defer cancel()
	for deployment := range strings.FieldsSeq(call.Memo[surgeKey]) {
		if err := client.EndSurge(ctx, deployment); err != nil {
			call.Warn("a second replica stays until the run ends: %v", err)
		}
	}
}

func surgeNeeds(run *state.Run, _ []*state.Host) []kube.Permission {
	if anySurge(plannedDrains(run)) {
		return slices.Concat(kube.ToSurge, kube.ToForecast)
	}
	return nil
}
