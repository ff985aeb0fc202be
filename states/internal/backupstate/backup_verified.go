package backupstate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/states/internal/etcddata"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func backupVerifiedKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name: "backup.verified",
		Doc:  "Restores a backup, by default the newest, into a scratch folder on the admin node, and counts what it holds.",
		New:  func() state.State { return &verified{site: s} },
	}
}

type verified struct {
	Source `yaml:",inline"`

	site *site.Site
}

func (v *verified) source() (source Source, err error) {
	if source = v.Source; source.Path != "" {
		return source, nil
	}
	var cluster string
	if client, err := v.site.Kube(); err == nil {
		cluster = client.ClusterID()
	}
	source.Path, err = Default(v.site, cluster)
	return source, err
}

func (v *verified) Check(context.Context, *state.Call) (state.Verdict, error) {
	source, err := v.source()
	return state.Verdict{Note: "restore " + source.Path + " into a scratch folder"}, err
}

func (v *verified) Apply(_ context.Context, call *state.Call) (state.Outcome, error) {
	source, err := v.source()
	if err != nil {
		return state.Outcome{}, err
	}
	scratch, err := Scratch(v.site.StateDir())
	if err != nil {
		return state.Outcome{}, err
	}
	defer os.RemoveAll(scratch)
	b, err := source.Open(filepath.Join(scratch, "db"), "")
	if err != nil {
		return state.Outcome{}, err
	}
	restored, err := drill(scratch, b.Data.InEtcd(""))
	if err != nil {
		return state.Outcome{}, fmt.Errorf("%s cannot be restored: %w", source.Path, err)
	}
	if len(restored.Revisions) != len(b.Data.Revisions) {
		return state.Outcome{}, fmt.Errorf("%s holds %d objects, and its restore %d", source.Path, len(b.Data.Revisions), len(restored.Revisions))
	}
	if client, err := v.site.Kube(); err == nil && b.Cluster() != "" && b.Cluster() != client.ClusterID() {
		call.Warn("its CA is not that of the kubeconfig, so it may be another cluster's")
	}
	if len(b.Files) == 0 {
		call.Warn("it is a bare snapshot, so it restores only hosts that still have their keys")
	}
	census := restored.Census()
	return state.Outcome{Changed: true, Output: strings.Join(census, "\n"), Note: fmt.Sprintf("it can be restored: %s, from etcd %s, holds the files of %d hosts and %d objects: %s",
		b, b.Data.Version, len(b.Files), len(restored.Revisions), strings.Join(census, ", "))}, nil
}

// drill makes a member's folder from scratch/db as a restore does, and reads that back.
func drill(scratch, prefix string) (*etcddata.Contents, error) {
	const peer = "https://127.0.0.1:2380"
	database, folder := filepath.Join(scratch, "db"), filepath.Join(scratch, "data")
	if err := etcddata.Tidy(database); err != nil {
		return nil, err
	}
	if err := (etcddata.Founding{Token: "drill", Peers: "drill=" + peer, Time: time.Now()}).Restore(database, folder, "drill", []string{peer}); err != nil {
		return nil, err
	}
	return etcddata.Recover(filepath.Join(folder, "member"), database, prefix)
}
