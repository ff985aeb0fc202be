//go:build e2e

package lab

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// APIPatience is how long the balancer may take to notice, on a starved CPU, that one of its servers has lost etcd.
const APIPatience = 10 * time.Second

// ListHosts gives orchd's config a hosts key, in YAML's flow style.
func (l *Lab) ListHosts(hosts string) { l.AddToConfig("hosts: " + hosts) }

// AddToConfig adds top-level keys to orchd's config.
func (l *Lab) AddToConfig(yaml string) {
	l.t.Helper()
	config, err := os.ReadFile(l.config)
	l.must(err)
	l.must(os.WriteFile(l.config, append(config, yaml+"\n"...), 0o600))
}

// AwaitOff waits until a host's last halt is a power-off.
func (l *Lab) AwaitOff(host string) {
	l.t.Helper()
	l.Await(host+" to power off", func() error {
		halts, err := l.halts()
		halts = slices.DeleteFunc(halts, func(h halt) bool { return h.host != host })
		if last := len(halts) - 1; err == nil && (last < 0 || halts[last].status == statusReboot || halts[last].status == statusCrash) {
			err = errors.New("power.log does not say so")
		}
		return err
	})
}

// WatchAPI reads from etcd through the balancer until stop is called, which returns the longest time without an answer.
func (l *Lab) WatchAPI() (stop func() time.Duration) {
	ctx, cancel := context.WithCancel(l.t.Context())
	var running sync.WaitGroup
	var longest time.Duration
	answered := time.Now()
	running.Go(func() {
		repeat(ctx, func() {
			look, cancel := context.WithTimeout(context.Background(), 2*time.Second)
			defer cancel()
			_, err := l.API.CoreV1().Namespaces().Get(look, metav1.NamespaceDefault, metav1.GetOptions{})
			if longest = max(longest, time.Since(answered)); err == nil {
				answered = time.Now()
			}
		})
	})
	return func() time.Duration {
		cancel()
		running.Wait()
		l.t.Logf("the API's longest silence was %s", longest)
		return longest
	}
}
