package etcddata

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"orchd/modules/etcd/etcdtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stoppedMember returns the folder of a member whose database is from before its last writes, as after a power cut.
func stoppedMember(t *testing.T) (cluster *etcdtest.Cluster, folder, snapshot string, revision int64) {
	cluster = etcdtest.Start(t, 1, false)
	client := cluster.Client(0)
	put := func(key, value string) {
		answer, err := client.Put(t.Context(), "/registry/"+key, value)
		must(t, err)
		revision = answer.Header.Revision
	}
	put("deployments/default/web", "")
	put("pods/default/gone", "")
	put("secrets/default/a", "k8s:enc:aescbc:v1:first:a:b")
	// The client without a network breaks off a stream.
	dialled, err := clientv3.New(clientv3.Config{Endpoints: cluster.Endpoints(), Logger: silent})
	must(t, err)
	defer dialled.Close()
	stream, err := dialled.Snapshot(t.Context())
	must(t, err)
	early, err := io.ReadAll(stream)
	must(t, err)
	_, err = client.Delete(t.Context(), "/registry/pods/default/gone")
	must(t, err)
	put("pods/default/last", "")
	cluster.Stop(0)
	folder, snapshot = filepath.Join(cluster.Dir(0), "member"), filepath.Join(t.TempDir(), "snapshot")
	must(t, errors.Join(os.WriteFile(snapshot, early, 0o600), os.WriteFile(filepath.Join(folder, "snap", "db"), early[:len(early)-32], 0o600)))
	return cluster, folder, snapshot, revision
}

func TestWhatIsOnlyInTheLogSurvivesARestoreWithAHigherRevision(t *testing.T) {
	t.Parallel()
	cluster, folder, _, revision := stoppedMember(t)
	database, restored := filepath.Join(t.TempDir(), "db"), t.TempDir()
	old, err := Recover(folder, database, "")
	must(t, err)
	if old.Revision != revision || old.LogFault != nil || old.Blank() || !slices.Equal(old.EncryptionKeys(), []string{"first"}) {
		t.Errorf("got %+v, want the revision %d", old, revision)
	}
	must(t, Tidy(database, old.InEtcd("secrets/default/a")))
	peer := old.Members[0].PeerURLs
	must(t, Founding{Token: "new", Peers: "m0=" + peer[0], Time: time.Now()}.Restore(database, restored, "m0", peer))
	fresh, err := Recover(filepath.Join(restored, "member"), database, "")
	must(t, err)
	if got := fresh.Census(); !slices.Equal(got, []string{"1 deployments", "1 pods"}) || fresh.Revisions["pods/default/last"] != revision {
		t.Errorf("the restore holds %v", fresh.Revisions)
	}
	if fresh.Revision < revision+1_000_000 || len(fresh.Members) != 1 || fresh.Members[0].ID == old.Members[0].ID {
		t.Errorf("it has the revision %d and the members %v; the old one was %v", fresh.Revision, fresh.Members, old.Members)
	}

	must(t, errors.Join(os.RemoveAll(folder), os.Rename(filepath.Join(restored, "member"), folder)))
	cluster.Restart(0)
	answer, err := cluster.Client(0).Get(t.Context(), "/registry/pods/default/last")
	must(t, err)
	if _, err := cluster.Client(0).Get(t.Context(), "a", clientv3.WithRev(revision)); answer.Count != 1 || !errors.Is(err, rpctypes.ErrCompacted) {
		t.Errorf("a server on it has %d such keys, and of the old revision it says %v", answer.Count, err)
	}
}

func TestDamageIsAnErrorAndNoPanic(t *testing.T) {
	t.Parallel()
	_, folder, snapshot, _ := stoppedMember(t)
	database := filepath.Join(t.TempDir(), "db")
	if _, err := Load(snapshot, database, ""); err != nil {
		t.Fatal(err)
	}
	whole, err := os.ReadFile(snapshot)
	must(t, err)
	scrambled := slices.Clone(whole[:len(whole)-32])
	for i := 8192; i < len(scrambled); i++ {
		scrambled[i] = byte(i * 31)
	}
	must(t, os.RemoveAll(filepath.Join(folder, "wal")))
	if found, err := Recover(folder, database, ""); err != nil || found.LogFault == nil || found.Revisions["pods/default/gone"] == 0 {
		t.Errorf("without its log: %+v, %v", found, err)
	}
	for name, content := range map[string][]byte{"empty": nil, "text": []byte("hello"), "cut": whole[:8192], "scrambled": scrambled} {
		must(t, errors.Join(os.WriteFile(snapshot, content, 0o600), os.WriteFile(filepath.Join(folder, "snap", "db"), content, 0o600)))
		if _, err := Load(snapshot, database, ""); !errors.Is(err, ErrDamaged) {
			t.Errorf("a snapshot that is %s gives %v", name, err)
		}
		if _, err := Recover(folder, database, ""); !errors.Is(err, ErrDamaged) {
			t.Errorf("a database that is %s gives %v", name, err)
		}
	}
}

func TestTheDifferenceIsByKindAndNamespace(t *testing.T) {
	objects := func(revisions map[string]int64) Objects {
		all := NewObjects("")
		for key, revision := range revisions {
			all.Note(&mvccpb.KeyValue{Key: []byte("/registry/" + key), ModRevision: revision})
		}
		return all
	}
	got := Going(
		objects(map[string]int64{"minions/w9": 9, "example.com/widgets/shop/a": 8, "services/specs/shop/web": 7, "events/shop/e": 9}),
		objects(map[string]int64{"services/specs/shop/web": 2, "secrets/shop/old": 3}))
	if want := "{[1 nodes: w9 1 widgets.example.com in shop: a] [1 secrets in shop: old] [1 services in shop: web]}"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
