package host

import (
	"context"
	"os"
	"strings"
	"testing"

	"orchd/modules/host/hosttest"
	"orchd/modules/ssh"
)

type strictUmask struct{ *hosttest.Host }

func (s strictUmask) Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
	cmd.Script = "umask 077\n" + cmd.Script
	return s.Host.Run(ctx, cmd)
}

func TestNewFoldersAreReadableWhateverTheUmask(t *testing.T) {
	h := hosttest.New(t)
	if err := (File{Path: h.Root + "/a/b/c"}).Write(t.Context(), strictUmask{h}); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]os.FileMode{"/etc": 0o700, "/a": 0o755, "/a/b": 0o755, "/a/b/c": 0o644} {
		if info, err := os.Stat(h.Root + path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: got %v, %v", path, info, err)
		}
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}
