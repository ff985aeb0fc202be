package lab

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// These tests cannot send a packet even if a guard is broken: none has a live context or a socket.

func wantRefusal(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

// leftOver is what remains of a namespace that is no longer mounted.
func leftOver(t *testing.T) namespace {
	path := filepath.Join(t.TempDir(), "admin")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	return namespace(path)
}

func TestNothingIsDialedWithoutTheNamespace(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, n := range []namespace{leftOver(t), leftOver(t) + "-missing"} {
		_, err := n.dial(ended, "tcp", "127.0.0.1:0")
		wantRefusal(t, err, "enter the network namespace")
		_, err = n.dial(ended, "tcp", "localhost:0")
		wantRefusal(t, err, "only an IP address")
	}
}

func TestASocketOutsideTheNamespaceIsRefused(t *testing.T) {
	wantRefusal(t, leftOver(t).refuseOutside("tcp", "127.0.0.1:0", nil), "from outside")
	if err := namespace("/proc/thread-self/ns/net").refuseOutside("tcp", "127.0.0.1:0", nil); err != nil {
		t.Errorf("inside the namespace: %v", err)
	}
}
