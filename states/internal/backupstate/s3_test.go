//go:build e2e

package backupstate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/web"
	"orchd/states/site"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// freePorts holds each port until all are chosen, so that no two are the same.
func freePorts(t *testing.T, names ...string) map[string]int {
	ports := map[string]int{}
	for _, name := range names {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close()
		ports[name] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports
}

// startS3 runs SeaweedFS on loopback, and returns an empty bucket.
func startS3(t *testing.T) *site.Bucket {
	dir := t.TempDir()
	users := filepath.Join(dir, "users.json")
	must(t, os.WriteFile(users, []byte(`{"identities": [{"name": "a", "credentials": [{"accessKey": "access", "secretKey": "secret"}],
		"actions": ["Admin", "Read", "Write", "List"]}]}`), 0o600))
	args := []string{
		"server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=" + dir, "-s3.config=" + users,
		"-master.telemetry=false", "-master.volumeSizeLimitMB=16", "-s3.port.iceberg=0",
	}
	ports := freePorts(t, "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port", "s3.port.grpc")
	for flag, port := range ports {
		args = append(args, fmt.Sprint("-", flag, "=", port))
	}
	server := exec.CommandContext(t.Context(), "weed", args...)
	server.Dir, server.Stderr = dir, t.Output()
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })

	bucket := &site.Bucket{
		Endpoint: fmt.Sprint("http://127.0.0.1:", ports["s3.port"]), Bucket: "backups", Prefix: "/prod/", AccessKey: web.Secret{Text: "access"}, SecretKey: web.Secret{Text: "secret"},
	}
	client, err := connect(bucket)
	must(t, err)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if err := client.MakeBucket(t.Context(), bucket.Bucket, minio.MakeBucketOptions{}); err == nil || time.Now().After(deadline) {
			must(t, err)
			return bucket
		}
	}
}

type silent struct{ t *testing.T }

func (silent) Waiting(string, ...any)            {}
func (s silent) Warn(format string, args ...any) { s.t.Errorf(format, args...) }

// copyTo makes a backup of the run, and copies it.
func copyTo(ctx context.Context, t *testing.T, bucket *site.Bucket, run string) error {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(kubeconfig, []byte(`clusters: [{name: c, cluster: {server: "http://127.0.0.1:1"}}]
contexts: [{name: c, context: {cluster: c}}]
current-context: c`), 0o600))
	cluster, err := kube.Connect(kube.Options{Kubeconfig: kubeconfig})
	must(t, err)
	s := site.New(site.Options{Kube: cluster, Backups: site.Backups{Dir: t.TempDir(), Keep: 2, S3: bucket}})
	backups, err := seriesOf(s)
	must(t, err)
	must(t, os.WriteFile(backups.path(run), []byte("backup of "+run), 0o600))
	_, err = backupCopiedKind(s).New().Apply(ctx, &state.Call{Run: &state.Run{ID: run}, Reporter: silent{t}})
	return err
}

func TestACopyIgnoresAReplyThatRacesTheHangUp(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	bucket := &site.Bucket{Endpoint: server.URL, Bucket: "backups", Region: "here"}
	for range 20 {
		ctx, cancel := context.WithCancel(t.Context())
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: cancel})
		if err := copyTo(ctx, t, bucket, "20260101-000000-aaaa"); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
	}
}

func TestBackupsAreCopiedToARealServerAndRotatedThere(t *testing.T) {
	bucket := startS3(t)
	runs := []string{"20260101-000000-aaaa", "20260102-000000-bbbb", "20260103-000000-cccc"}
	for _, run := range append(runs, runs[2]) {
		must(t, copyTo(t.Context(), t, bucket, run))
	}

	client, err := connect(bucket)
	must(t, err)
	var got []string
	for listed := range client.ListObjects(t.Context(), bucket.Bucket, minio.ListObjectsOptions{Prefix: "prod/"}) {
		object, err := client.GetObject(t.Context(), bucket.Bucket, listed.Key, minio.GetObjectOptions{})
		must(t, err)
		content, err := io.ReadAll(object)
		must(t, err)
		got = append(got, strings.TrimPrefix(string(content), "backup of "))
	}
	if !slices.Equal(got, runs[1:]) {
		t.Errorf("the bucket holds those of %q", got)
	}
	bucket.SecretKey.Text = "wrong"
	if err := copyTo(t.Context(), t, bucket, runs[2]); err == nil || !strings.Contains(err.Error(), "is saved, but not copied") {
		t.Errorf("with a wrong key: %v", err)
	}
}
