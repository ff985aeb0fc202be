//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"orchd/cmd/internal/lab"
)

// serverAddress is on the loopback of the lab's network namespace, where orchd and curl both run.
const serverAddress = "127.0.0.1:8440"

type servedRequest struct{ ID, State, Run, Result, Note string }

func tokenOf(user string) string { return "a-token-that-belongs-to-" + user }

func curl(l *lab.Lab, user, path string, args ...string) string {
	return l.Kubelab(append([]string{
		"run", "curl", "-sS", "--fail-with-body", "--noproxy", "*", "--retry", "30", "--retry-delay", "1", "--retry-connrefused",
		"-H", "Authorization: Bearer " + tokenOf(user), "http://" + serverAddress + "/api/v1" + path,
	}, args...)...)
}

func configureServer(t *testing.T, l *lab.Lab) {
	var users []string
	for _, user := range []string{"operator-a", "operator-b"} {
		path := filepath.Join(t.TempDir(), "token")
		if err := os.WriteFile(path, []byte(tokenOf(user)+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		users = append(users, fmt.Sprintf("%s: {role: operator, token_file: %q}", user, path))
	}
	l.AddToConfig(fmt.Sprintf("serve: {listen: %q, approval: {required: [removal]}, users: {%s}}", serverAddress, strings.Join(users, ", ")))
}

func curlRequest(t *testing.T, l *lab.Lab, user, path string, args ...string) (request servedRequest) {
	t.Helper()
	if text := curl(l, user, path, args...); json.Unmarshal([]byte(text), &request) != nil {
		t.Fatalf("%s answers %s", path, text)
	}
	return request
}

// awaitRequest returns once the request is neither queued nor running, and then stops the server.
func awaitRequest(t *testing.T, l *lab.Lab, server *lab.Process, id string) (request servedRequest) {
	t.Helper()
	l.Await("the request's end", func() error {
		if request = curlRequest(t, l, "operator-a", "/requests/"+id); request.State == "queued" || request.State == "running" {
			return fmt.Errorf("the request is %+v", request)
		}
		return nil
	})
	server.Signal(syscall.SIGTERM)
	if exit := server.Wait().Exit; exit != 0 || request.State != "finished" || request.Result != "ok" {
		t.Fatalf("the server exited with %d, and the request is %+v", exit, request)
	}
	return request
}

// The worker joins again at the end, so the lab needs no reset.
func TestARemovalByCurlFinishesAlthoughTheServerIsKilled(t *testing.T) {
	l := openLong(t)
	l.ListHosts("{worker3: {roles: [worker]}}")
	configureServer(t, l)
	watcher, server := l.Watch(), l.Start("serve")

	request := curlRequest(t, l, "operator-a", "/requests", "-d", `{"orchestration": "removal", "params": {"target": "worker3"}}`)
	if request.State != "awaiting_approval" {
		t.Fatalf("the request is %+v", request)
	}
	path := "/requests/" + request.ID
	curlRequest(t, l, "operator-b", path+"/approve", "-X", "POST")
	l.Await("the cordon", func() error {
		if l.Kubectl("get", "node", "worker3", "-o", "jsonpath={.spec.unschedulable}") != "true" {
			return fmt.Errorf("the request is %+v", curlRequest(t, l, "operator-a", path))
		}
		return nil
	})
	begun := curlRequest(t, l, "operator-a", path)
	server.Signal(os.Kill)
	server.Wait()
	wantSaid(t, l.Orchd(0, "runs"), begun.Run, "killed")

	if run := awaitRequest(t, l, l.Start("serve"), request.ID).Run; run != begun.Run {
		t.Errorf("it began as run %s, and finished as %s", begun.Run, run)
	}
	wantNoNode(t, l, "worker3")
	l.AwaitOff("worker3")
	l.Boot("worker3")
	wantWiped(t, l, "worker3")

	l.Orchd(0, "run", "join", "target=worker3")
	wantReboots(t, watcher)
}

func TestARescueByCurlBringsTheClusterBack(t *testing.T) {
	o := &outage{Lab: openLong(t), t: t}
	configureServer(t, o.Lab)
	server := o.Start("serve")
	curl(o.Lab, "operator-a", "/status")
	o.onEach([]string{"cp1", "cp2"}, "systemctl stop kubelet containerd; pkill -KILL -x 'etcd|kube-apiserver'")
	if status := curl(o.Lab, "operator-a", "/status"); !strings.Contains(status, "stopped: containerd, kubelet") {
		t.Errorf("the status lacks the diagnosis: %s", status)
	}
	request := curlRequest(t, o.Lab, "operator-a", "/requests", "-d", `{"orchestration": "rescue"}`)
	if awaitRequest(t, o.Lab, server, request.ID).Run == "" {
		t.Error("nothing was run")
	}
	o.wantBack(lab.ControlPlanes...)
}
