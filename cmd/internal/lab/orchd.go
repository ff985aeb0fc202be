//go:build e2e

package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

var built struct {
	sync.Once
	err error
}

// writeConfig gives orchd nothing but the SSH config and a state folder. KUBECONFIG comes from kubelab.
func (l *Lab) writeConfig() {
	l.config = filepath.Join(l.t.TempDir(), "orchd.yaml")
	text := fmt.Sprintf("ssh: {config: %q}\nstate_dir: %q\n", l.Path("admin/ssh_config"), l.StateDir)
	l.must(os.WriteFile(l.config, []byte(text), 0o600))
}

func (l *Lab) binary() string {
	path := l.Path("tests/orchd")
	built.Do(func() {
		build := exec.Command("go", "build", "-o", path, "./cmd/orchd")
		build.Dir = l.root
		if _, built.err = output(build); built.err == nil {
			built.err = l.copySources()
		}
	})
	l.must(built.err)
	return path
}

// copySources fills orchd's working folder, so that editing the project does not disturb a long test.
func (l *Lab) copySources() error {
	err := os.RemoveAll(l.Path(workDir))
	for _, folder := range []string{"orch", "examples"} {
		if copyErr := os.CopyFS(filepath.Join(l.Path(workDir), folder), os.DirFS(filepath.Join(l.root, folder))); !errors.Is(copyErr, fs.ErrNotExist) {
			err = errors.Join(err, copyErr)
		}
	}
	return err
}

const workDir = "tests/project"

// A Process is a running orchd.
type Process struct {
	lab            *Lab
	cmd            *exec.Cmd
	stdout, stderr *os.File
	ended          chan struct{}
}

// A Result is how orchd ended. Exit is -1 if a signal killed it.
type Result struct {
	Exit           int
	Stdout, Stderr string
}

// Orchd runs orchd beside a copy of the project's YAML files, and fails the test unless it exits with the given status.
func (l *Lab) Orchd(exit int, args ...string) Result {
	l.t.Helper()
	result := l.Start(args...).Wait()
	if result.Exit != exit {
		l.t.Fatalf("orchd %s exited with %d, want %d", strings.Join(args, " "), result.Exit, exit)
	}
	return result
}

// Start starts orchd in the background. It is killed at the end of the test.
func (l *Lab) Start(args ...string) *Process {
	l.t.Helper()
	p := &Process{lab: l, stdout: l.tempFile(), stderr: l.tempFile(), ended: make(chan struct{})}
	// kubelab replaces itself with the command, so signals reach orchd.
	p.cmd = l.command(append([]string{"run", l.binary()}, args...)...)
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = l.Path(workDir), p.stdout, p.stderr
	p.cmd.Env = append(p.cmd.Env, "ORCHD_CONFIG="+l.config, "SSH_AUTH_SOCK=")
	l.must(p.cmd.Start())
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait() // Wait reads the status from ProcessState.
	}()
	l.t.Cleanup(func() {
		p.Signal(os.Kill)
		<-p.ended
	})
	return p
}

// Signal sends orchd a signal, unless it has ended.
func (p *Process) Signal(signal os.Signal) {
	if err := p.cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		p.lab.must(err)
	}
}

// Ended is closed when orchd has ended.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Wait waits for orchd to end, and logs its output.
func (p *Process) Wait() Result {
	t := p.lab.t
	t.Helper()
	select {
	case <-p.ended:
	case <-time.After(p.lab.RunLimit):
		t.Errorf("orchd still runs after %s", p.lab.RunLimit)
		p.Signal(os.Kill)
		<-p.ended
	}
	result := Result{p.cmd.ProcessState.ExitCode(), p.lab.read(p.stdout), p.lab.read(p.stderr)}
	t.Logf("orchd %s: exit %d\n%s%s", strings.Join(p.cmd.Args[3:], " "), result.Exit, result.Stdout, result.Stderr)
	return result
}

func (l *Lab) tempFile() *os.File {
	file, err := os.CreateTemp(l.t.TempDir(), "output")
	l.must(err)
	l.t.Cleanup(func() { file.Close() })
	return file
}

func (l *Lab) read(file *os.File) string {
	data, err := os.ReadFile(file.Name())
	l.must(err)
	return string(data)
}
