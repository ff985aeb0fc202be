//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"orchd/cmd/internal/lab"
)

func TestHealthyRollsOfANoisyClusterRaiseNoAlarm(t *testing.T) {
	l := openLong(t)
	makeNoise(t, l)
	l.Undo(func() { forgetRuns(t, l) })
	rollOf := func(step string) string {
		return writeFile(t, "roll.yaml", "extends: roll\nblocks:\n  change:\n    - "+step+"\n")
	}
	kubelet, runtime := rollOf("service.restarted: kubelet"), rollOf("service.restarted: containerd")
	file := rollOf("file.managed: {path: /run/motd, content: " + time.Now().Format("at 15h04m05") + "}")
	rolls := []struct {
		args  []string
		nodes int
	}{
		{[]string{kubelet, "--group", workers}, 3},
		{[]string{update, "force=true"}, 6},
		{[]string{runtime, "--group", workers, "soak=20s"}, 3},
		{[]string{file, "--group", workers, "batch=2"}, 3},
		{[]string{kubelet, "--group", controlPlanes}, 3},
		{[]string{update, "force=true", "--limit", "worker2", "soak=20s", "on_failure=rollback"}, 1},
		{[]string{runtime, "--limit", "cp2", "soak=10s"}, 1},
		{[]string{kubelet, "--group", workers, "batch=auto"}, 3},
		{[]string{runtime, "--limit", "worker1", "on_failure=rollback"}, 1},
		{[]string{kubelet, "--limit", "worker3", "soak=20s"}, 1},
	}
	before := marksOnNodes(t, l)
	for i, roll := range rolls {
		began, watcher := time.Now(), l.Watch()
		l.Orchd(0, slices.Concat([]string{"run"}, roll.args, []string{"validate_timeout=2m", "drain_timeout=2m"})...)
		if complaints := watcher.Stop(); len(complaints) > 0 {
			t.Errorf("roll %d: watcher: %q", i+1, complaints)
		}
		if rolled := watcher.Cordoned(); len(rolled) != roll.nodes {
			t.Errorf("roll %d took %v out of service, want %d nodes", i+1, rolled, roll.nodes)
		}
		wantMarks(t, l, before, butForHistory)
		t.Logf("roll %d took %s", i+1, time.Since(began).Round(time.Second))
	}
}

// makeNoise runs testdata/noisy.yaml until the end of the test.
func makeNoise(t *testing.T, l *lab.Lab) {
	l.Kubectl("create", "namespace", "noisy")
	l.Undo(func() { l.Kubectl("delete", "namespace", "noisy") })
	l.Kubectl("apply", "-n", "noisy", "-f", "testdata/noisy.yaml")
	l.Kubectl("create", "job", "-n", "noisy", "report-now", "--from=cronjob/report")
	l.Await("a crash loop and a Pending pod", func() error {
		pods := l.Kubectl("get", "pods", "-n", "noisy")
		if !strings.Contains(pods, "CrashLoopBackOff") || !strings.Contains(pods, "Pending") {
			return errors.New(pods)
		}
		return nil
	})
	var deploying sync.WaitGroup
	deploying.Go(func() { deployAgainAndAgain(t.Context(), l) })
	t.Cleanup(deploying.Wait)
}

// deployAgainAndAgain starts the next deployment of shop as soon as one is through. An API that is away only delays it.
func deployAgainAndAgain(ctx context.Context, l *lab.Lab) {
	deployments := l.API.AppsV1().Deployments("noisy")
	for ; ctx.Err() == nil; time.Sleep(time.Second) {
		shop, err := deployments.Get(ctx, "shop", metav1.GetOptions{})
		if err != nil || shop.Status.ObservedGeneration < shop.Generation || shop.Status.UpdatedReplicas < shop.Status.Replicas {
			continue
		}
		patch := fmt.Appendf(nil, `{"spec": {"template": {"metadata": {"annotations": {"release": "%d"}}}}}`, shop.Generation)
		_, _ = deployments.Patch(ctx, "shop", types.MergePatchType, patch, metav1.PatchOptions{})
	}
}
