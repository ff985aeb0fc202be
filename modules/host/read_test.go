package host

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"orchd/modules/ssh"
)

type plainShell struct{}

func (plainShell) Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
	out, err := exec.CommandContext(ctx, "sh", "-c", cmd.Script).Output()
	return ssh.Result{Stdout: string(out)}, err
}

func TestReadFiles(t *testing.T) {
	path, content := filepath.Join(t.TempDir(), "it's $(odd)"), []byte(strings.Repeat("a,b\n", 100))
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := ReadFiles(t.Context(), plainShell{}, path+".missing", path, "")
	if err != nil || !reflect.DeepEqual(got, [][]byte{nil, content, nil}) {
		t.Errorf("got %q, %v", got, err)
	}
}
