//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A backup runs on worker1, and has finished on worker2. No node can take the Deployment's pod.
const gatedWorkloads = `apiVersion: batch/v1
kind: Job
metadata: {name: running}
spec:
  template:
    metadata: {labels: {app: backup}}
    spec:
      nodeName: worker1
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers: [{name: backup, image: "kubelab.test/busybox:1", command: [/bin/busybox, sleep, "3600"]}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: finished}
spec:
  template:
    metadata: {labels: {app: backup}}
    spec:
      nodeName: worker2
      restartPolicy: Never
      containers: [{name: backup, image: "kubelab.test/busybox:1", command: [/bin/busybox, "true"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ailing}
spec:
  selector: {matchLabels: {app: ailing}}
  template:
    metadata: {labels: {app: ailing}}
    spec:
      nodeSelector: {no-such: label}
      containers: [{name: ailing, image: "kubelab.test/busybox:1"}]
`

const gatedConfig = `ssh: {config: %q}
state_dir: %q
pillar:
  values:
    gates:
      - no_pods: app=backup
      - available: [default/deployment/web, default/daemonset/agent, default/deployment/ailing]
`

func TestGatesHoldNodesBackAndEventsTellOfTheRest(t *testing.T) {
	l := openLong(t)
	write := func(text string) string {
		path := filepath.Join(t.TempDir(), "file.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	wantIn := func(text string, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Errorf("%q is not in:\n%s", part, text)
			}
		}
	}
	workloads, config := write(gatedWorkloads), "--config="+write(fmt.Sprintf(gatedConfig, l.Path("admin/ssh_config"), l.StateDir))
	l.Kubectl("apply", "-f", workloads)
	t.Cleanup(func() { l.Kubectl("delete", "--ignore-not-found", "--cascade=foreground", "-f", workloads) })
	l.Kubectl("wait", "--for=condition=complete", "--timeout=3m", "job/finished")
	l.RequireReboot("worker1", "worker2")
	watcher := l.Watch()

	wantIn(l.Orchd(0, "plan", update, config).Stdout, "runs on worker1", "ailing has 0 of 1 replicas available")
	wantIn(l.Orchd(5, "run", update, config, "gate_timeout=0").Stdout, "Left out worker1", "Left out worker2")
	wantReboots(t, watcher)

	// Events last an hour, and those of earlier runs would pass for this one's.
	l.Kubectl("delete", "events", "--field-selector=involvedObject.kind=Node")
	l.Kubectl("scale", "--replicas=0", "deployment/ailing")
	run := l.Start("run", update, config)
	l.Await("the update of worker2 to be an Event", func() error {
		if !strings.Contains(l.Kubectl("describe", "node", "worker2"), "OrchdFinished") {
			return errors.New("kubectl does not show it")
		}
		return nil
	})
	wantReboots(t, watcher, "worker2")
	l.Kubectl("delete", "job/running")
	if result := run.Wait(); result.Exit != 0 || !slices.Equal(watcher.Reboots(), []string{"worker2", "worker1"}) {
		t.Errorf("exit %d, after reboots of %v", result.Exit, watcher.Reboots())
	}
	events := l.Kubectl("events", "--for", "node/worker1")
	wantIn(events, "OrchdStarted", "state workers finished: kube.cordon")
	t.Log(events)
}
