package kube

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestCommonsStayBoundedAndChangeNoPod(t *testing.T) {
	c := newCommons()
	for i := range 2*mostCommons + 10 {
		job, label := fmt.Sprint("job", i/2), fmt.Sprint(i%3)
		raw := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Labels:          map[string]string{"index": label},
			OwnerReferences: []metav1.OwnerReference{{Kind: "Job", Name: job, UID: types.UID(job), Controller: new(true)}},
		}}
		if c.share(raw); raw.OwnerReferences[0].Name != job || raw.Labels["index"] != label {
			t.Fatalf("pod %d became %v", i, raw.ObjectMeta)
		}
	}
	if len(c.words) > mostCommons || len(c.labels) > mostCommons {
		t.Errorf("holds %d words and %d sets of labels", len(c.words), len(c.labels))
	}
}
