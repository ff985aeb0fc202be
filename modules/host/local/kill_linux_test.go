package local

import (
	"context"
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"orchd/modules/ssh"
)

func TestChildrenOutsideTheProcessGroupAreKilledToo(t *testing.T) {
	// The child opens the pipe once it has left the group, and holds it for as long as it lives.
	const child = `sh -c 'trap "" TERM; exec sleep 90 >"$ALIVE"'`
	for name, script := range map[string]string{
		"another group":             "timeout 90 " + child + "; true",
		"another session":           "setsid " + child + " & wait",
		"another group, and orphan": "(timeout 90 " + child + " &); sleep 90",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			alive := fifo(t, t.TempDir(), "alive")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			ended := make(chan error)
			go func() {
				_, err := Shell{}.Run(ctx, ssh.Command{Script: script, Env: map[string]string{"ALIVE": alive}})
				ended <- err
			}()
			pipe, err := os.Open(alive)
			if err != nil {
				t.Fatal(err)
			}
			defer pipe.Close()
			cancel()
			if err := <-ended; !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
			_ = pipe.SetReadDeadline(time.Now().Add(30 * time.Second))
			if _, err := io.ReadAll(pipe); err != nil {
				t.Errorf("the child lives on: %v", err)
			}
		})
	}
}
