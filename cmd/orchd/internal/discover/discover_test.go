package discover

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/ssh"
	"orchd/states/site"
	"orchd/states/site/sitetest"
)

func TestTheConfigIsLaidOverTheNodes(t *testing.T) {
	configured := []state.Host{{Name: "b", Address: "192.0.2.9", Labels: map[string]string{"x": "2"}}, {Name: "a", Roles: []string{"etcd"}}}
	nodes := []kube.Node{{Name: "b", Address: "192.0.2.1", Zone: "z", Labels: map[string]string{"x": "1", "y": "1"}}}
	want := []*state.Host{{Name: "a"}, {Name: "b", Address: "192.0.2.9", Zone: "z", Node: true, Labels: map[string]string{"x": "2", "y": "1"}}}
	if diff := cmp.Diff(want, hostsOf(merge(configured, nodes))); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]*state.Host{&configured[1], &configured[0]}, Offline(configured)); diff != "" {
		t.Error(diff)
	}
}

func TestConditionAndReasons(t *testing.T) {
	ready, held := kube.Node{Ready: true}, &kube.Hold{Run: "r1"}
	for name, c := range map[string]struct {
		node     kube.Node
		report   host.Report
		failures []error
		want     state.Host
	}{
		"a blip":      {ready, host.Report{BootID: "mine"}, []error{ssh.ErrUnreachable}, state.Host{Up: true, Self: true}},
		"unreachable": {ready, host.Report{}, []error{ssh.ErrConnectionLost, ssh.ErrUnreachable}, state.Host{Down: "unreachable", UpdateUnknown: "unreachable"}},
		"no login": {kube.Node{Ready: true, BootID: "mine"}, host.Report{}, []error{ssh.ErrLogin},
			state.Host{Up: true, Self: true, LoginError: "login failed", UpdateUnknown: "login failed"}},
		"a broken probe": {ready, host.Report{}, []error{errors.New("odd")}, state.Host{Up: true, UpdateUnknown: "odd"}},
		"no signal":      {ready, host.Report{RebootUnknown: "why"}, nil, state.Host{Up: true, UpdateUnknown: "why"}},
		"quarantined":    {kube.Node{Quarantined: true, Hold: held}, host.Report{}, nil, state.Host{Up: true, Down: "quarantined"}},
		"uncordoned by hand": {kube.Node{Ready: true, Hold: held}, host.Report{}, nil,
			state.Host{Up: true, Uncordoned: true}},
		"left broken": {kube.Node{Cordoned: true, Hold: held}, host.Report{RebootUnknown: "why"}, nil,
			state.Host{Up: true, Down: "its Node is not Ready", Unfinished: true, NeedsUpdate: true, Reasons: []string{"left unfinished by run r1"}}},
		"stale": {ready, host.Report{RebootNeeded: true, RebootReason: "so", Pending: strings.Fields("a b c d e f g")}, nil,
			state.Host{Up: true, NeedsUpdate: true, Reasons: []string{"reboot needed: so", "pending packages: a, b, c, d, e and 2 more"}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := &finding{host: &state.Host{}, node: &c.node}
			inspectAll(t.Context(), []*finding{f}, func(context.Context, *state.Host) (_ host.Report, err error) {
				if len(c.failures) > 0 {
					err, c.failures = c.failures[0], c.failures[1:]
				}
				return c.report, err
			})
			f.noteCondition("mine")
			f.noteReasons()
			if diff := cmp.Diff(c.want, *f.host); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func wantRoles(t *testing.T, s *site.Site, want map[string]string, findings ...*finding) {
	t.Helper()
	assignRoles(t.Context(), s, findings)
	got := map[string]string{}
	for _, h := range hostsOf(findings) {
		if got[h.Name] = strings.Join(h.Roles, " "); h.Spare {
			got[h.Name] += fmt.Sprint("spare", h.MayBecome)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func found(name string, octet int, node *kube.Node, report *host.Report, declared ...string) *finding {
	return &finding{host: &state.Host{Name: name, Address: fmt.Sprint("127.0.0.", octet), Node: node != nil}, node: node, report: report, declared: declared}
}

func TestRoles(t *testing.T) {
	f := sitetest.New(t, 3)
	plane, worker := &kube.Node{ControlPlane: true}, &kube.Node{}
	bare, stacked := &host.Report{}, &host.Report{EtcdManifest: true}

	t.Log("every member has its host")
	wantRoles(t, f.Site, map[string]string{
		"down": "control-plane etcd", "two-homed": "control-plane etcd", "dedicated": "etcd",
		"removed": "control-plane", "w": "worker", "spare": "spare[worker]", "down-spare": "spare[]",
	},
		found("down", 1, plane, nil), found("two-homed", 12, plane, &host.Report{Addresses: []string{"127.0.0.2"}}), found("dedicated", 3, nil, bare),
		found("removed", 4, plane, nil), found("w", 5, worker, bare), found("spare", 6, nil, bare, "worker"), found("down-spare", 7, nil, nil))

	t.Log("a member has none, so a host that cannot be asked may be it")
	wantRoles(t, f.Site, map[string]string{"cp": "control-plane etcd", "down": "control-plane etcd", "down-extra": "", "spare": "spare[]"},
		found("cp", 1, plane, stacked), found("down", 12, plane, nil), found("down-extra", 13, nil, nil), found("spare", 6, nil, bare))

	t.Log("etcd cannot be asked")
	cutOff := site.New(site.Options{Etcd: site.ExternalEtcd{Endpoints: f.Servers.Endpoints(), CAFile: t.TempDir()}})
	wantRoles(t, cutOff, map[string]string{"cp": "control-plane etcd", "down": "control-plane etcd", "dedicated": "etcd", "down-extra": "", "spare": "spare[]"},
		found("cp", 1, plane, stacked), found("down", 2, plane, nil), found("dedicated", 3, nil, stacked), found("down-extra", 4, nil, nil), found("spare", 6, nil, bare))
	wantRoles(t, cutOff, map[string]string{"cp": "control-plane", "down": "control-plane", "declared": "etcd", "extra": ""},
		found("cp", 1, plane, bare), found("down", 2, plane, nil), found("declared", 3, nil, bare, "etcd"), found("extra", 4, nil, bare))
}
