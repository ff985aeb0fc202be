package kube

import (
	"os"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func annotatedWith(t *testing.T, annotation, sample string) metav1.ObjectMeta {
	text, err := os.ReadFile("../../testdata/formats/" + sample)
	if err != nil {
		t.Fatal(err)
	}
	return metav1.ObjectMeta{Annotations: map[string]string{annotation: string(text)}}
}

func TestStoredAnnotationsOpen(t *testing.T) {
	const run = "20261230-013000-k3up"
	node := trimNode(&corev1.Node{ObjectMeta: annotatedWith(t, holdAnnotation, "hold-maintenance-v1.json"), Spec: corev1.NodeSpec{Unschedulable: true}})
	if mark := node.Maintenance(); mark == nil || mark.String() != "since 2026-12-30T01:30:09Z, by ops@admin: new disks" || node.HeldFor(run) {
		t.Errorf("got the mark %v", mark)
	}
	if node.Cordoned = false; node.Maintenance() != nil {
		t.Error("an uncordon does not end the maintenance")
	}

	open := openRunOf(&coordinationv1.Lease{ObjectMeta: annotatedWith(t, openRunAnnotation, "open-run-v1.json")})
	if open != (OpenRun{run, "update", "admin", "paused"}) {
		t.Errorf("got the run %+v", open)
	}

	earlier, found := replacedIn(&corev1.ConfigMap{ObjectMeta: annotatedWith(t, replacedAnnotation, "replaced-v1.json")}, run)
	if !found || earlier.Text != "maxPods: 110\n" || earlier.By != sumOf("maxPods: 150\n") {
		t.Errorf("got the text %+v", earlier)
	}
}
