//go:build e2e

// Package lab lets end-to-end tests drive kubelab, run orchd on it, and watch it from outside.
// It shares no code with orchd, so that one mistake cannot hide in both.
package lab

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/client-go/kubernetes"
)

// patience bounds every wait. It is long, because the whole cluster may share two cores.
const patience = 3 * time.Minute

// The cluster's nodes.
var (
	ControlPlanes = []string{"cp1", "cp2", "cp3"}
	Nodes         = []string{"cp1", "cp2", "cp3", "worker1", "worker2", "worker3"}
)

// A Lab is one test's hold on kubelab. Its methods fail the test on any error.
type Lab struct {
	// API reaches the cluster through its load balancer.
	API kubernetes.Interface
	// StateDir is orchd's state folder, which is new for each test.
	StateDir string
	// RunLimit bounds one orchd command, so that a hang shows its output instead of timing the suite out.
	RunLimit time.Duration

	t                 *testing.T
	root, dir, config string
	from              string
	spoiled           bool
	losesCalls        bool
}

var projectRoot = sync.OnceValues(func() (string, error) {
	return output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}"))
})

// Open waits for the lab's lock and returns a healthy cluster. It resets the cluster only if it is
// unhealthy, or if the last test failed, was killed or called Spoil.
func Open(t *testing.T) *Lab {
	t.Helper()
	return OpenAs(t, Shape{From: os.Getenv("KUBELAB_FROM"), Size: "3 3 1"})
}

// A Shape is a cluster's version, which is empty for the default, and its numbers of control planes, workers and spares.
type Shape struct{ From, Size string }

// OpenAs is Open for a cluster of that shape. To change the lab's shape takes minutes.
func OpenAs(t *testing.T, shape Shape) *Lab {
	t.Helper()
	l := &Lab{t: t, StateDir: t.TempDir(), RunLimit: 12 * time.Minute, from: shape.From}
	var err error
	l.root, err = projectRoot()
	l.must(err)
	l.dir = l.Kubelab("dir")
	if _, err := os.Stat(l.Path("saved")); err != nil {
		t.Fatalf("there is no lab in %s: run `make lab` as root", l.dir)
	}
	lock := flock.New(l.Path("lock"))
	l.must(lock.Lock())
	t.Cleanup(func() { lock.Close() })

	l.Kubelab(append([]string{"ensure"}, strings.Fields(shape.Size)...)...)
	if _, err := os.Stat(l.Path("dirty")); err == nil {
		t.Log("resetting the lab")
		l.Kubelab("reset")
	}
	l.must(os.WriteFile(l.Path("dirty"), []byte(t.Name()+"\n"), 0o600))
	t.Cleanup(l.leave)
	l.connect()
	l.writeConfig()
	return l
}

// Spoil says that the test changes the cluster for good, as a removal or an upgrade does.
func (l *Lab) Spoil() { l.spoiled = true }

func (l *Lab) leave() {
	if l.spoiled || l.t.Failed() {
		return
	}
	l.AwaitHealthy()
	for _, node := range Nodes {
		l.On(node, "rm", "-f", rebootSignal)
	}
	l.must(os.Remove(l.Path("dirty")))
}

// Path returns the path of a file in the lab's folder, such as admin/kubeconfig.
func (l *Lab) Path(name string) string { return filepath.Join(l.dir, name) }

// Kubelab runs a kubelab command and returns its output.
func (l *Lab) Kubelab(args ...string) string {
	l.t.Helper()
	out, err := output(l.command(args...))
	l.must(err)
	return out
}

// Kubectl runs kubectl and returns its output.
func (l *Lab) Kubectl(args ...string) string {
	l.t.Helper()
	return l.Kubelab(append([]string{"run", "kubectl"}, args...)...)
}

// AwaitHealthy waits until every host, Node and pod is well and nothing is cordoned.
func (l *Lab) AwaitHealthy() {
	l.t.Helper()
	l.Await("a healthy cluster", l.health)
}

func (l *Lab) health() error {
	_, err := output(l.command("status"))
	return err
}

// Await retries check until it passes.
func (l *Lab) Await(what string, check func() error) {
	l.t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			l.t.Fatalf("waited %s for %s: %v", patience, what, err)
		}
		time.Sleep(time.Second)
	}
}

func (l *Lab) command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(l.root, "testdata", "kubelab", "kubelab"), args...)
	cmd.Env = append(os.Environ(), "KUBELAB_FROM="+l.from)
	return cmd
}

func (l *Lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	// A daemon that the command started may hold the pipes.
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, &stdout, &stderr)
	}
	return strings.TrimSpace(stdout.String()), nil
}
