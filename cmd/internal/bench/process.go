package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// A cost is what a process took, with the children that it waited for.
type cost struct {
	wall, cpu time.Duration
	peakKiB   int64
}

func (c cost) elapsed() time.Duration { return c.wall }

func (c cost) peakMiB() float64 { return float64(c.peakKiB) / 1024 }

func (c cost) String() string {
	return fmt.Sprintf("%s, %s of CPU, %s", seconds(c.wall), seconds(c.cpu), figure(c.peakMiB(), "MiB"))
}

// measure runs a command in the row's folder, with more in its environment. The command must succeed.
// Its output goes to a file, since a pipe would stay open in the daemons that it starts.
func (b *bench) measure(ctx context.Context, env []string, argv ...string) (cost, error) {
	output, err := os.Create(b.path("output"))
	if err != nil {
		return cost{}, err
	}
	defer output.Close()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = b.dir, output, output
	cmd.Env = slices.Concat(os.Environ(), []string{"SSH_AUTH_SOCK="}, env)
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return cost{}, fmt.Errorf("%s: %w\n%s", cmd, err, endOf(output.Name()))
	}
	state := cmd.ProcessState
	return cost{time.Since(began), state.UserTime() + state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss}, nil
}

func (b *bench) orchd(args ...string) []string {
	return limited(filepath.Join(b.bin, "orchd"), args...)
}

// limited returns the command line that runs a program with the usual limit on open files.
func limited(program string, args ...string) []string {
	return append([]string{"sh", "-c", `ulimit -n 1024 && exec "$@"`, "sh", program}, args...)
}

// occurrences counts text in a file. A missing file has none.
func occurrences(path, text string) int {
	content, _ := os.ReadFile(path)
	return bytes.Count(content, []byte(text))
}

func endOf(path string) []byte {
	content, _ := os.ReadFile(path) // It only adds to an error.
	return content[max(0, len(content)-2000):]
}

// await tries again until try succeeds or patience runs out.
func await(ctx context.Context, patience, interval time.Duration, try func() error) error {
	deadline := time.Now().Add(patience)
	for {
		if err := try(); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(interval)
	}
}
