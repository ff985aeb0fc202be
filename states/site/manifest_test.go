package site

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

func TestAccessComesFromTheManifests(t *testing.T) {
	const apiServer = `spec: {containers: [{command: [kube-apiserver], args: [--etcd-servers, "https://a:1,https://b:1", --etcd-cafile=/ca, --etcd-certfile=/crt, --etcd-keyfile=/key]}]}`
	for etcdPod, want := range map[string]access{
		"": {[]string{"https://a:1", "https://b:1"}, [3]string{"/ca", "/crt", "/key"}},
		`spec: {containers: [{command: [etcd, "--advertise-client-urls=https://c:1", --trusted-ca-file=/pki/ca.crt]}]}`: {
			[]string{"https://c:1"}, [3]string{"/pki/ca.crt", "/pki/healthcheck-client.crt", "/pki/healthcheck-client.key"},
		},
	} {
		if got, err := parseAccess([]byte(etcdPod), []byte(apiServer)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
	for etcdPod, want := range map[string]string{"": "etcd.endpoints", "spec: [": etcdManifest} {
		if _, err := parseAccess([]byte(etcdPod), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

type localShell struct{}

func (localShell) Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
	out, err := exec.CommandContext(ctx, "sh", "-c", cmd.Script).Output()
	return ssh.Result{Stdout: string(out)}, err
}

func TestReadFiles(t *testing.T) {
	path, content := filepath.Join(t.TempDir(), "it's $(odd)"), []byte(strings.Repeat("a,b\n", 100))
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := readFiles(t.Context(), localShell{}, path+".missing", path, "")
	if err != nil || !reflect.DeepEqual(got, [][]byte{nil, content, nil}) {
		t.Errorf("got %q, %v", got, err)
	}
}
