package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"orchd/cmd/internal/sandbox"
)

// nodeEvents lists the Kubernetes Events as "node type reason", with their messages.
func (a *admin) nodeEvents() (events []string, messages string) {
	config, err := clientcmd.BuildConfigFromFlags("", a.KubeconfigPath())
	if err != nil {
		a.t.Fatal(err)
	}
	list, err := kubernetes.NewForConfigOrDie(config).CoreV1().Events("default").List(a.t.Context(), metav1.ListOptions{})
	if err != nil {
		a.t.Fatal(err)
	}
	for _, e := range list.Items {
		events, messages = append(events, e.InvolvedObject.Name+" "+e.Type+" "+e.Reason), messages+e.Message+"\n"
	}
	return events, messages
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func TestOthersHearOfARun(t *testing.T) {
	var posts transcript
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&posts, r.Body) }))
	t.Cleanup(hook.Close)
	textfile := filepath.Join(t.TempDir(), "orchd.prom")
	metrics := func() string {
		text, _ := os.ReadFile(textfile)
		return string(text)
	}
	a := newCluster(t, workersOnly, withConfig(fmt.Sprintf(`notify: {textfile: %q, webhook: {url: %q, timeout: 1m}}
pillar: {values: {password: hush-hush}}
hooks: {pre-reboot: [{cmd.run: test -e /etc/open, name: log in with hush-hush}]}`, textfile, hook.URL)))

	a.orchd(0, "status")
	a.orchd(0, "status", "--limit", "cp1")
	wantIn(t, metrics(), `orchd_node_needs_update{node="cp1",group="control-plane"} 0`, `orchd_node_needs_update{node="worker1",group="workers"} 1`)

	a.open("worker1")
	a.orchd(1, "run", "update")
	wantIn(t, metrics(), `status="failed"} 1`, `outcome="failed"} 1`,
		`needs_update{node="worker1",group="workers"} 0`, `needs_update{node="worker2",group="workers"} 1`)
	a.open("worker2")
	a.orchd(0, "resume")
	wantIn(t, metrics(), `orchd_last_run_status{orchestration="update",status="ok"} 1`, `needs_update{node="worker2",group="workers"} 0`)
	a.orchd(2, "run", "update", "--limit", "nobody")

	var heard []string
	for decoder := json.NewDecoder(strings.NewReader(posts.String())); decoder.More(); {
		var m struct{ Event, Orchestration, Host, Result string }
		if err := decoder.Decode(&m); err != nil {
			t.Fatal(err)
		}
		heard = append(heard, strings.TrimSpace(m.Orchestration+" "+m.Event+" "+m.Host+m.Result))
	}
	events, messages := a.nodeEvents()
	if diff := cmp.Diff([][]string{
		{"update start", "update failure worker2", "update finish failed", "update start", "update finish ok", "update failure invalid"},
		{
			"worker1 Normal OrchdStarted", "worker1 Normal OrchdFinished",
			"worker2 Normal OrchdStarted", "worker2 Warning OrchdFailed", "worker2 Normal OrchdStarted", "worker2 Normal OrchdFinished",
		},
	}, [][]string{heard, events}); diff != "" {
		t.Error(diff)
	}
	wantIn(t, messages, "state workers finished: kube.cordon, kube.drain", "log in with ********")
	wantIn(t, posts.String(), `"changed":["worker1","worker2"]`, "log in with ******** on worker2")
	if all := messages + posts.String(); strings.Contains(all, "hush-hush") {
		t.Errorf("a secret got out:\n%s", all)
	}
}

func TestARunDoesNotDependOnBeingHeard(t *testing.T) {
	// It answers nothing until the run's work is done, and then with an error.
	worked := make(chan struct{})
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-worked:
		case <-t.Context().Done():
		}
		w.WriteHeader(http.StatusBadGateway)
	}))
	t.Cleanup(hook.Close)
	a := newCluster(t, workersOnly, faults("forbid=create:events"),
		withConfig(fmt.Sprintf("notify: {textfile: %s/no/orchd.prom, webhook: {url: %s/hush-hush, timeout: 1h}}", t.TempDir(), hook.URL)))
	run := a.start("run", "update", "--limit", "worker1").await("Done in")
	a.awaitEvent(sandbox.EventUncordon, "worker1 uncordon")
	close(worked)
	run.exits(0).says("webhook: 2 not sent: HTTP status 502", "events on Nodes", "forbidden", "was not written").neverSays("hush-hush")

	faulty := a.write("faulty.yaml", "notify:\n  webhook: {url: https://chat.example/hush-hush, timeuot: 1}")
	a.orchd(2, "status", "--config", faulty).says(`did you mean "timeout"`).neverSays("hush-hush")
}
