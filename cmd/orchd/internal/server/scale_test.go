package server

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"orchd/cmd/orchd/internal/server/queue"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/state"
)

// showNodes puts a look at so many nodes in the place of a real one, for an hour. Every fiftieth is behind.
func (r *rig) showNodes(n int) {
	hosts := make([]*state.Host, n)
	for i := range hosts {
		hosts[i] = &state.Host{Name: fmt.Sprintf("node-%04d", i), Group: fmt.Sprint("pool-", i/1000), Facts: map[string]string{"kubelet_version": "v1.34.3", "os": "debian"}}
		if i%50 == 0 {
			hosts[i].NeedsUpdate, hosts[i].Reasons, hosts[i].Facts["kubelet_version"] = true, []string{"a reboot is needed"}, "v1.33.7"
		}
	}
	r.do(watcher, "GET /api/v1/status", "").is(200) // No real look is under way after this.
	later := time.Now().Add(time.Hour)
	r.server.status.mu.Lock()
	defer r.server.status.mu.Unlock()
	r.server.status.last = &look{Status: view.NewStatus(hosts, strings.Clone), Began: later, Ended: later}
}

func TestTheListOfNodesIsFilteredAndPaged(t *testing.T) {
	r := newRig(t, plainHosts(1), "")
	r.showNodes(5000)
	r.do(watcher, "GET /?skip=950", "").is(200, "951 to 1050 of 5,000", "node-0950", "node-1049").lacks("node-0949").lacks("node-1050")
	r.do(watcher, "GET /?group=pool-4&state=needs_update", "").is(200, "node-4000", "node-4950").lacks("node-4001").lacks("node-3950")
	r.do(watcher, "GET /?skip=9223372036854775807", "").is(200, "No node matches")
}

// BenchmarkTenThousandRuns asks a server that has so many runs and requests, with their entries in the audit log.
func BenchmarkTenThousandRuns(b *testing.B) {
	const runs = 10_000
	r := newRig(b, plainHosts(6), "")
	done := r.finishes(r.ask("note", "").ID, "ok")
	r.stop()
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(r.stateDir(), name))
		r.must(err)
		return string(data)
	}
	request, entries := read("serve/requests/1.json"), read("serve/audit.jsonl")
	r.must(os.WriteFile(filepath.Join(r.stateDir(), "serve/audit.jsonl"), []byte(strings.Repeat(entries, runs)), 0o600))
	for i := 2; i <= runs; i++ {
		id := fmt.Sprintf("20200101-%06d-aaaa", i)
		r.must(os.CopyFS(filepath.Join(r.stateDir(), "runs", id), os.DirFS(filepath.Join(r.stateDir(), "runs", done.Run))))
		copied := strings.NewReplacer(`"id":"1"`, fmt.Sprintf(`"id":"%d"`, i), done.Run, id).Replace(request)
		r.must(os.WriteFile(filepath.Join(r.stateDir(), fmt.Sprintf("serve/requests/%d.json", i)), []byte(copied), 0o600))
	}
	began := time.Now()
	r.start()
	b.Logf("the start takes %s", time.Since(began))
	r.showNodes(5000)
	for _, path := range []string{"/api/v1/runs", "/api/v1/requests", "/api/v1/audit", "/runs", "/requests", "/audit", "/nodes/worker1", "/", "/?q=node-49"} {
		began := time.Now()
		r.do(watcher, "GET "+path, "").is(200)
		first := time.Since(began)
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				r.do(watcher, "GET "+path, "")
			}
			b.ReportMetric(float64(first.Milliseconds()), "ms-at-first")
		})
	}
}

// bareRoll has no pre-checks: on a busy machine, the simulation of 500 at once runs into their timeouts.
const bareRoll = `
states:
  workers:
    target: "worker*"
    batch: 25
    steps: [kube.cordon: {}, kube.drain: {}, host.reboot: {}, kube.uncordon: {}]
`

// BenchmarkViewers rolls 500 nodes with nobody watching, and with 100 streams of events and 100 open pages.
// Beside the viewers, one stream is never read. The sandbox and the viewers share the server's process and cores.
func BenchmarkViewers(b *testing.B) {
	const nodes, viewers = 500, 200
	for _, mode := range []string{"nobody", "viewers"} {
		b.Run(mode, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				options := cluster(nodes)
				options.PodsPerNode, options.RebootTime = 0, 2*time.Second
				r := newRig(b, options, "")
				r.write("note.yaml", bareRoll)
				request := r.reaches(r.ask("note", "").ID, queue.Running)
				r.await("the run", func() bool { return r.do(watcher, "GET /api/v1/runs/"+request.Run, "").status == 200 })
				b.StartTimer()
				before := cpuTime()
				var watching sync.WaitGroup
				var received atomic.Int64
				var ended atomic.Bool
				if mode != "nobody" {
					stalled := r.open(watcher, "GET /api/v1/runs/"+request.Run+"/events", "")
					b.Cleanup(func() { stalled.Body.Close() })
					for i := range viewers {
						watching.Go(func() {
							time.Sleep(time.Duration(i) * time.Second / viewers)
							received.Add(r.view(i%2 == 0, request.Run, &ended))
						})
					}
				}
				for r.server.queue.Count()[queue.Running] > 0 {
					time.Sleep(50 * time.Millisecond)
				}
				b.StopTimer()
				b.ReportMetric((cpuTime() - before).Seconds(), "cpu-s")
				ended.Store(true)
				watching.Wait()
				if r.finishes(request.ID, "ok"); len(r.Report().Reboots) != nodes {
					b.Fatalf("%d nodes rebooted", len(r.Report().Reboots))
				}
				b.ReportMetric(float64(received.Load())/viewers/1e6, "MB/viewer")
				b.StartTimer()
			}
		})
	}
}

// cpuTime is the process's. A busy machine sways it less than it does the clock.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // Only a bad argument fails.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

var refreshAttribute = regexp.MustCompile(`data-refresh="(\d+)"`)

// view follows a run to its end as a program does, or as the page's script does, and returns the bytes that it got.
func (r *rig) view(stream bool, run string, ended *atomic.Bool) (size int64) {
	viewer := http.Client{Transport: &http.Transport{ReadBufferSize: 64 << 10}}
	defer viewer.CloseIdleConnections()
	path := map[bool]string{true: "/api/v1/runs/" + run + "/events", false: "/runs/" + run}[stream]
	head := make([]byte, 4096)
	for tag, interval := "", time.Second; ; time.Sleep(interval) {
		request, _ := http.NewRequest(http.MethodGet, r.server.URL()+path, nil)
		request.Header = http.Header{"Authorization": {"Bearer " + tokenOf(watcher)}, "If-None-Match": {tag}}
		response, err := viewer.Do(request)
		if err != nil {
			r.t.Error(err)
			return size
		}
		first, _ := io.ReadFull(response.Body, head) // The copy reports what is more than a short body.
		rest, err := io.Copy(io.Discard, response.Body)
		response.Body.Close()
		if size, tag = size+int64(first)+rest, response.Header.Get("ETag"); err != nil || response.StatusCode >= 400 {
			r.t.Errorf("a viewer got %s: %v", response.Status, err)
		}
		if match := refreshAttribute.FindSubmatch(head[:first]); match != nil {
			interval, _ = time.ParseDuration(string(match[1]) + "ms")
		}
		if stream || ended.Load() {
			return size
		}
	}
}
