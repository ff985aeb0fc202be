package site_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"orchd/engine/state"
	"orchd/states/site"
	"orchd/states/site/sitetest"
)

// refusal expects ClearToHalt to refuse for cause, and spares it the wait.
func refusal(t *testing.T, f *sitetest.Fixture, h *state.Host, cause string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	call, reports := f.Call(h)
	reports.OnWaiting = func(text string) {
		if strings.Contains(text, cause) {
			cancel()
		}
	}
	if _, err := f.Site.ClearToHalt(ctx, call, false); !errors.Is(err, state.ErrRefused) || !strings.Contains(err.Error(), cause) {
		t.Fatalf("%s: got %v, want a refusal with %q", h.Name, err, cause)
	}
}

func cleared(t *testing.T, f *sitetest.Fixture, h *state.Host, allowDowntime bool) (done func(), warnings string) {
	t.Helper()
	call, reports := f.Call(h)
	done, err := f.Site.ClearToHalt(t.Context(), call, allowDowntime)
	if err != nil {
		t.Fatal(err)
	}
	return done, reports.Warnings()
}

func TestClearToHaltWithThreeMembers(t *testing.T) {
	t.Parallel()
	f := sitetest.New(t, 3)
	hosts, leader := f.Run.Hosts, f.Servers.Leader()
	next := hosts[(leader+1)%3]

	done, warnings := cleared(t, f, hosts[leader], false)
	if f.Servers.Leader() == leader || warnings != "" {
		t.Fatalf("the leadership stayed, or there are warnings: %s", warnings)
	}
	t.Log("members take turns; others do not")
	refusal(t, f, next, "another etcd member")
	cleared(t, f, hosts[3], false)
	cleared(t, f, &state.Host{Name: "spare", Address: "127.0.0.9", Spare: true}, false)

	t.Log("a member that did not come back holds up the next")
	f.Servers.Stop(leader)
	done()
	refusal(t, f, next, "on "+hosts[leader].Name+" is not healthy")
	if err := f.Site.CheckMember(t.Context(), hosts[leader]); err == nil {
		t.Fatal("a stopped member is healthy")
	}
	f.Servers.Restart(leader)
	call, _ := f.Call(hosts[leader])
	if err := f.Site.AwaitMember(t.Context(), call, hosts[leader]); err != nil {
		t.Fatal(err)
	}
	done, _ = cleared(t, f, next, false)
	done()

	t.Log("a member that cannot be found is refused, unless the run removes it")
	lost := &state.Host{Name: "lost", Address: "127.0.0.8", Roles: []string{state.RoleEtcd}}
	refusal(t, f, lost, "should be an etcd member")
	f.Run.Uses[site.MemberRemovedKind] = []*state.Host{lost}
	cleared(t, f, lost, false)

	t.Log("nor is it taken for removed while some member has no host")
	f.Site.SetHosts(hosts[1:])
	refusal(t, f, lost, "matches no host")
}

func TestClearToHaltWithFewMembers(t *testing.T) {
	t.Parallel()
	one, two := sitetest.New(t, 1), sitetest.New(t, 2)
	if _, warnings := cleared(t, one, one.Run.Hosts[0], false); !strings.Contains(warnings, "only control plane") {
		t.Errorf("warnings: %q", warnings)
	}
	refusal(t, two, two.Run.Hosts[0], "allow_downtime=true")
	if _, warnings := cleared(t, two, two.Run.Hosts[0], true); !strings.Contains(warnings, "two members") {
		t.Errorf("warnings: %q", warnings)
	}
}

func TestWithoutACluster(t *testing.T) {
	f := &sitetest.Fixture{Site: site.New(site.Options{}), Run: &state.Run{}}
	cleared(t, f, &state.Host{Name: "plain"}, false)
	_, kubeErr := f.Site.Kube()
	_, etcdErr := f.Site.Etcd(t.Context())
	for _, err := range []error{kubeErr, etcdErr} {
		if !errors.Is(err, state.ErrPermanent) || !strings.Contains(err.Error(), "kubernetes: false") {
			t.Errorf("got %v", err)
		}
	}
}
