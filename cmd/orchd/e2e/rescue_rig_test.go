//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/cmd/internal/lab"
)

// killEtcd leaves the kubelet running, so that the member starts again on whatever its folder holds.
const killEtcd = "pkill -KILL -x etcd; :"

// An outage is a cluster that a test breaks.
type outage struct {
	*lab.Lab
	t *testing.T
	// kills says that orchd is killed at random.
	kills bool
}

// eachOutage runs a test once straight through, which gives the route's time, and once under kills.
func eachOutage(t *testing.T, test func(*outage)) {
	for _, mode := range []string{"straight", "killed"} {
		t.Run(mode, func(t *testing.T) {
			o := &outage{Lab: openLong(t), t: t, kills: mode == "killed"}
			o.Orchd(0, "status")
			test(o)
		})
	}
}

// write returns a ConfigMap whose creation the API has acknowledged.
func (o *outage) write() (written *corev1.ConfigMap) {
	o.t.Helper()
	o.Await("a write", func() (err error) {
		written, err = o.API.CoreV1().ConfigMaps("default").Create(o.t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "write-"}}, metav1.CreateOptions{})
		return err
	})
	return written
}

func (o *outage) onEach(hosts []string, script string) {
	o.t.Helper()
	for _, host := range hosts {
		o.On(host, "sh", "-ec", script)
	}
}

// mend runs a command that brings the cluster back.
func (o *outage) mend(args ...string) {
	o.t.Helper()
	began := time.Now()
	if args = append(args, "--yes"); o.kills {
		o.OrchdUnderKills(uint64(len(o.t.Name())), args...)
	} else {
		o.Orchd(0, args...)
	}
	o.t.Logf("TIME orchd %s took %s", strings.Join(args, " "), time.Since(began).Round(time.Second))
}

// wantBack fails unless a new pod starts on every worker, etcd has these members, and a second rescue has nothing to do.
func (o *outage) wantBack(members ...string) {
	o.t.Helper()
	pods := o.API.CoreV1().Pods("default")
	for _, worker := range lab.Nodes[3:] {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "after-"}, Spec: corev1.PodSpec{
			NodeSelector: map[string]string{"kubernetes.io/hostname": worker}, TerminationGracePeriodSeconds: new(int64(0)),
			Containers: []corev1.Container{{Name: "sleep", Image: "kubelab.test/busybox:1", Command: []string{"sleep", "600"}}},
		}}
		var made *corev1.Pod
		o.Await("a new pod", func() (err error) { made, err = pods.Create(o.t.Context(), pod, metav1.CreateOptions{}); return err })
		o.Await("the pod on "+worker+" to run", func() error {
			now, err := pods.Get(o.t.Context(), made.Name, metav1.GetOptions{})
			if err != nil || now.Status.Phase != corev1.PodRunning {
				return errors.Join(fmt.Errorf("%s does not run", made.Name), err)
			}
			return pods.Delete(o.t.Context(), made.Name, metav1.DeleteOptions{})
		})
	}
	if got := o.EtcdMembers(); !slices.Equal(got, members) {
		o.t.Errorf("etcd has the members %v, want %v", got, members)
	}
	// A controller that lost its leadership during the outage may yet restart.
	o.Await("nothing more to rescue", func() error {
		if result := o.Start("rescue").Wait(); result.Exit != 0 || !strings.Contains(result.Stdout, "nothing to rescue") {
			return errors.New(result.Stderr)
		}
		return nil
	})
}

func (o *outage) wantWritten(want bool, written *corev1.ConfigMap) {
	o.t.Helper()
	_, err := o.API.CoreV1().ConfigMaps("default").Get(o.t.Context(), written.Name, metav1.GetOptions{})
	if want && err != nil || !want && !apierrors.IsNotFound(err) {
		o.t.Errorf("%s should be there: %t; reading it gives %v", written.Name, want, err)
	}
}

// wantRelist fails unless a watch from that write on is told that it is too old.
func (o *outage) wantRelist(written *corev1.ConfigMap) {
	o.t.Helper()
	events := o.Kubectl("get", "--raw", "/api/v1/namespaces/default/configmaps?watch=1&timeoutSeconds=3&resourceVersion="+written.ResourceVersion)
	if !strings.Contains(events, `"code":410`) {
		o.t.Errorf("a watch from before gets %q", events)
	}
}

func (o *outage) wantOldData(hosts ...string) {
	o.t.Helper()
	o.onEach(hosts, "ls /var/lib/etcd/orchd/*/old/snap/db")
}
