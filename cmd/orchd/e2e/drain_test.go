//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const oraclePod = `---
{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {oracle: ""}}, spec: {nodeName: worker1, terminationGracePeriodSeconds: 1, %s
  containers: [{name: c, image: "kubelab.test/busybox:1", %s}]}}
`

func TestTheDrainEvictsWhatKubectlWould(t *testing.T) {
	l := openLong(t)
	l.Kubectl("apply", "-f", writeFile(t, "pods.yaml", fmt.Sprintf(oraclePod, "bare", "", "")+
		fmt.Sprintf(oraclePod, "scratch", "volumes: [{name: v, emptyDir: {}}],", "")+
		fmt.Sprintf(oraclePod, "tolerant", "tolerations: [{operator: Exists}],", "")+
		fmt.Sprintf(oraclePod, "stuck", "", "envFrom: [{configMapRef: {name: missing}}]")+
		fmt.Sprintf(oraclePod, "done", "restartPolicy: Never,", `command: [/bin/busybox, "true"]`)))
	l.Undo(func() { l.Kubectl("delete", "pods", "-l", "oracle") })
	l.Kubectl("wait", "pod/done", "--for=jsonpath={.status.phase}=Succeeded")

	// A control plane has the mirror pods.
	for _, node := range []string{"worker1", "cp3"} {
		var want, got []string
		said := l.Kubectl("drain", node, "--dry-run=client", "--ignore-daemonsets", "--force", "--delete-emptydir-data")
		for _, match := range regexp.MustCompile(`evicting pod (\S+)`).FindAllStringSubmatch(said, -1) {
			// kubectl also deletes finished pods, and their logs with them. orchd leaves those.
			if match[1] != "default/done" {
				want = append(want, match[1])
			}
		}
		file := writeFile(t, "drain.yaml", "states: {drain: {target: "+node+
			", steps: [kube.cordon: {}, kube.drain: {delete_emptydir: true, delete_unmanaged: true}, kube.uncordon: {}, kube.workloads_running: {}]}}")
		for line := range strings.Lines(l.Orchd(0, "run", file, "-o", "json").Stdout) {
			var event struct{ Name, Output string }
			if json.Unmarshal([]byte(line), &event) == nil && event.Name == "kube.drain" {
				got = append(got, strings.Fields(event.Output)...)
			}
		}
		slices.Sort(want)
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" || node == "worker1" && len(want) < 4 {
			t.Errorf("on %s, kubectl would evict %q (-kubectl +orchd):\n%s", node, want, diff)
		}
	}
}
