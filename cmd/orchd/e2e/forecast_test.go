//go:build e2e

package e2e

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/cmd/internal/lab"
)

//go:embed testdata/planted.yaml
var planted []byte

var workerNodes = lab.Nodes[len(lab.ControlPlanes):]

func TestForecastAgreesWithTheEvictionAPIAndTheScheduler(t *testing.T) {
	l := openLong(t)
	plant(t, l, "app")
	l.Kubectl("wait", "-n", "planted", "pdb/pinned", "pdb/free", "--for=jsonpath={.status.disruptionsAllowed}=1")
	l.RequireReboot(workerNodes...)

	marks, pods := marksOnNodes(t, l), plantedPods(t, l, "")
	found := findings(t, l)
	wantMarks(t, l, marks)
	if diff := cmp.Diff(podNames(pods), podNames(plantedPods(t, l, ""))); diff != "" {
		t.Errorf("plan changed the pods:\n%s", diff)
	}
	for app, finding := range map[string]string{
		"never": "maxUnavailable is 0", "rounded": "minAvailable is 60%", "twice": "overlap", "job": "cannot evaluate",
		"bare": "no controller", "scratch": "emptyDir", "pinned": "would then stall", "solo": "surge=true", "scaled": "minAvailable is 1",
	} {
		for _, pod := range plantedPods(t, l, "app="+app) {
			if !said(found.Refusals, pod, finding) {
				t.Errorf("no blocker says of %s: %s", pod.Name, finding)
			}
		}
	}
	compareWithEvictionAPI(t, l, found, pods)
	if scaled := plantedPods(t, l, "app=scaled")[0]; !said(findings(t, l, "surge=true").Refusals, scaled, "autoscaler scaled") {
		t.Error("surge does not leave the autoscaled Deployment alone")
	}
	compareWithScheduler(t, l, found, pods)
}

// plant runs those of the planted workloads that match, until the end of the test.
func plant(t *testing.T, l *lab.Lab, selector string) {
	node, err := l.API.CoreV1().Nodes().Get(t.Context(), "worker1", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	manifest := filepath.Join(t.TempDir(), "planted.yaml")
	large := fmt.Append(nil, node.Status.Allocatable.Memory().Value()*6/10)
	if err := os.WriteFile(manifest, bytes.Replace(planted, []byte("LARGE"), large, 1), 0o600); err != nil {
		t.Fatal(err)
	}
	l.Kubectl("create", "namespace", "planted")
	l.Await("the namespace's service account", func() error {
		_, err := l.API.CoreV1().ServiceAccounts("planted").Get(t.Context(), "default", metav1.GetOptions{})
		return err
	})
	l.Kubectl("apply", "-n", "planted", "-f", manifest, "-l", selector)
	l.Undo(func() {
		l.Kubectl("delete", "namespace", "planted")
		l.Kubectl("delete", "persistentvolume", "planted", "--ignore-not-found")
	})
	l.Kubectl("wait", "-n", "planted", "deployments", "--all", "--for=condition=Available", "--timeout=4m")
	l.Kubectl("wait", "-n", "planted", "pods", "--all", "--for=condition=Ready", "--timeout=4m")
	l.Kubectl("wait", "-n", "planted", "pdb/solo", "--for=jsonpath={.status.currentHealthy}=1")
}

type outline struct{ Refusals, Warnings []string }

func findings(t *testing.T, l *lab.Lab, args ...string) (found outline) {
	if err := json.Unmarshal([]byte(l.Orchd(3, append([]string{"plan", update, "-o", "json"}, args...)...).Stdout), &found); err != nil {
		t.Fatal(err)
	}
	found.Refusals = strings.Split(strings.Join(found.Refusals, "\n"), "\n")
	return found
}

func said(sentences []string, pod corev1.Pod, finding string) bool {
	return slices.ContainsFunc(sentences, func(sentence string) bool {
		return strings.Contains(sentence, "planted/"+pod.Name+" on "+pod.Spec.NodeName) && strings.Contains(sentence, finding)
	})
}

func plantedPods(t *testing.T, l *lab.Lab, selector string) (pods []corev1.Pod) {
	l.Await("the pod list", func() error {
		list, err := l.API.CoreV1().Pods("planted").List(t.Context(), metav1.ListOptions{LabelSelector: selector})
		if err == nil {
			pods = slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
		}
		return err
	})
	return pods
}

func podNames(pods []corev1.Pod) (names []string) {
	for _, pod := range pods {
		names = append(names, pod.Name)
	}
	return names
}

func compareWithEvictionAPI(t *testing.T, l *lab.Lab, found outline, pods []corev1.Pod) {
	for _, pod := range pods {
		eviction := &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
		}
		err := l.API.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
			SubResource("eviction").MaxRetries(0).Body(eviction).Do(t.Context()).Error()
		foreseen := said(found.Refusals, pod, "can never be evicted")
		t.Logf("%s: refusal foreseen: %t; the eviction API says: %v", pod.Name, foreseen, err)
		if foreseen != (err != nil) {
			t.Errorf("the forecast is wrong about evicting %s", pod.Name)
		}
	}
}

// compareWithScheduler empties worker1 by force, and sees which successors find no Node.
func compareWithScheduler(t *testing.T, l *lab.Lab, found outline, before []corev1.Pod) {
	foreseen, doomed := map[string]bool{}, []string{"delete", "-n", "planted", "--wait=false", "pod"}
	for _, pod := range before {
		if owner := metav1.GetControllerOf(&pod); pod.Spec.NodeName == "worker1" && owner != nil && owner.Kind == "ReplicaSet" {
			foreseen[pod.Labels["app"]] = said(found.Warnings, pod, "will be Pending") || said(found.Refusals, pod, "nowhere else")
			doomed = append(doomed, pod.Name)
		}
	}
	l.Kubectl("cordon", "worker1")
	l.Kubectl(doomed...)
	stranded := map[string]bool{}
	l.Await("the scheduler's verdicts", func() error {
		for _, pod := range plantedPods(t, l, "") {
			_, moved := foreseen[pod.Labels["app"]]
			if moved && !slices.Contains(podNames(before), pod.Name) && (pod.Spec.NodeName != "" || len(pod.Status.Conditions) > 0) {
				stranded[pod.Labels["app"]] = pod.Spec.NodeName == ""
			}
		}
		if len(stranded) < len(foreseen) {
			return fmt.Errorf("only these are in: %v", stranded)
		}
		return nil
	})
	l.Kubectl("uncordon", "worker1")
	t.Logf("left without a Node: %v", stranded)
	if !maps.Equal(foreseen, stranded) || !stranded["large"] {
		t.Errorf("foreseen as left without a Node: %v", foreseen)
	}
}
