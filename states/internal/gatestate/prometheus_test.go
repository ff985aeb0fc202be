//go:build e2e

package gatestate

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const rules = `groups:
- name: test
  rules:
  - {alert: Watchdog, expr: vector(1), labels: {severity: none}}
  - {alert: DiskFull, expr: vector(1), labels: {severity: critical, team: storage}}
  - {alert: NotYet, expr: vector(1), for: 1h, labels: {severity: warning}}
  - {alert: Quiet, expr: vector(1) > 1, labels: {severity: page}}
`

// startPrometheus serves the rules on loopback, and returns its URL and the means to stop it.
func startPrometheus(t *testing.T) (url string, stop func()) {
	dir := t.TempDir()
	for name, text := range map[string]string{"rules.yml": rules, "prometheus.yml": "global: {evaluation_interval: 200ms}\nrule_files: [rules.yml]\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	server := exec.Command("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=warn", fmt.Sprint("--web.listen-address=", free.Addr()))
	server.Dir, server.Stderr = dir, t.Output()
	if err := server.Start(); err != nil {
		t.Fatalf("%v; install Debian's prometheus", err)
	}
	stop = func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	}
	t.Cleanup(stop)
	return fmt.Sprint("http://", free.Addr()), stop
}

func TestAlertGateAgainstPrometheus(t *testing.T) {
	url, stop := startPrometheus(t)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		got := standing(t, "{alerts: %q}", url)
		if got == "firing: DiskFull, Watchdog" {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("the alerts never fired: %s", got)
		}
	}
	for filter, want := range map[string]string{
		"match: {severity: critical}":                 "firing: DiskFull",
		"match: {severity: crit}":                     "open",
		"match: {severity: [warning, page]}":          "open",
		"match: {severity: critical, team: network}":  "open",
		`match: {team: ""}`:                           "firing: Watchdog",
		"ignore: {alertname: Watchdog}":               "firing: DiskFull",
		"ignore: {alertname: Watch.*, team: storage}": "open",
	} {
		if got := standing(t, "{alerts: {url: %q, %s}}", url, filter); got != want {
			t.Errorf("%s: got %q, want %q", filter, got, want)
		}
	}
	if got := standing(t, "{alerts: %q}", url+"/wrong"); !strings.Contains(got, "404") {
		t.Errorf("at a wrong path: %q", got)
	}
	stop()
	if got := standing(t, "{alerts: {url: %q, match: {severity: page}}}", url); !strings.Contains(got, "cannot be read") {
		t.Errorf("with Prometheus down: %q", got)
	}
}

func TestAlertGateAgainstVictoriaMetrics(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	server := exec.Command("victoria-metrics", "-storageDataPath="+t.TempDir(), "-loggerLevel=ERROR", fmt.Sprint("-httpListenAddr=", free.Addr()))
	server.Stderr = t.Output()
	if err := server.Start(); err != nil {
		t.Skipf("%v; install Debian's victoria-metrics", err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	url := fmt.Sprint("http://", free.Addr())
	await := func(want string) {
		for deadline := time.Now().Add(time.Minute); standing(t, "{alerts: %q}", url) != want; time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("got %q, want %q", standing(t, "{alerts: %q}", url), want)
			}
		}
	}
	await("open")
	const series = `ALERTS{alertname="DiskFull",alertstate="firing"} 1` + "\n" + `ALERTS{alertname="NotYet",alertstate="pending"} 1`
	reply, err := http.Post(url+"/api/v1/import/prometheus", "text/plain", strings.NewReader(series))
	if err != nil {
		t.Fatal(err)
	}
	reply.Body.Close()
	await("firing: DiskFull")
}
