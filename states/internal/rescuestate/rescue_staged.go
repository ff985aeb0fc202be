package rescuestate

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"orchd/engine/state"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/etcddata"
	"orchd/states/internal/kit"
	"orchd/states/internal/settings"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

func rescueStagedKind(s *site.Site) kit.Kind {
	return onHost("rescue.staged", "Makes the host's member of the new etcd cluster from that database, and puts its folder beside the old one.",
		func() state.State { return &staged{step{s, triage.Found, "put the new data beside the old"}} })
}

type staged struct{ step }

func peerURLs(member settings.Pod) []string {
	return strings.Split(member.Flags["initial-advertise-peer-urls"], ",")
}

// peerEntries are a member's in etcd's --initial-cluster.
func peerEntries(name string, urls []string) (entries []string) {
	for _, url := range urls {
		entries = append(entries, name+"="+url)
	}
	return entries
}

// founders returns the new cluster's --initial-cluster.
func (s step) founders(ctx context.Context, call *state.Call) (string, error) {
	var peers []string
	for _, h := range getting(call, triage.Found) {
		member, _, err := triage.ReadPod(ctx, s.site.SSH(h), layout.Etcd)
		if err != nil {
			return "", fmt.Errorf("%s: %w", h.Name, err)
		}
		peers = append(peers, peerEntries(member.Flags["name"], peerURLs(member))...)
	}
	return strings.Join(peers, ","), nil
}

func (s *staged) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	peers, err := s.founders(ctx, call)
	if err != nil {
		return state.Outcome{}, err
	}
	member, _, err := triage.ReadPod(ctx, s.site.SSH(call.Host), layout.Etcd)
	if err != nil {
		return state.Outcome{}, err
	}
	local, err := os.MkdirTemp(s.workDir(call), "")
	if err != nil {
		return state.Outcome{}, err
	}
	defer os.RemoveAll(local)
	founding := etcddata.Founding{Token: "orchd-" + call.Run.ID, Peers: peers, Time: call.Run.Started}
	if err := founding.Restore(s.database(call), local, member.Flags["name"], peerURLs(member)); err != nil {
		return state.Outcome{}, err
	}
	if err := s.runInData(ctx, call, `umask 077; rm -rf "$run/part" "$run/new" && mkdir -p "$run/part/snap" "$run/part/wal"`, ""); err != nil {
		return state.Outcome{}, err
	}
	folder := path.Join(triage.DataDir(member), "orchd", call.Run.ID)
	for _, sub := range []string{"snap", "wal"} {
		files, err := os.ReadDir(filepath.Join(local, "member", sub))
		if err != nil {
			return state.Outcome{}, err
		}
		for _, file := range files {
			if err := s.upload(ctx, call, filepath.Join(local, "member", sub, file.Name()), path.Join(folder, "part", sub, file.Name())); err != nil {
				return state.Outcome{}, err
			}
		}
	}
	const finish = `chown -R --reference="$ORCHD_DATA" "$run/part" && sync "$run"/part/* && mv -T "$run/part" "$run/new"`
	return changed("in "+folder, s.runInData(ctx, call, finish, ""))
}
