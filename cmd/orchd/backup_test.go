package main

import (
	"archive/tar"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"filippo.io/age"
)

// unpack returns the entries of an encrypted backup.
func unpack(t *testing.T, path string, key age.Identity) map[string]string {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	plain, err := age.Decrypt(file, key)
	if err == nil {
		plain, err = gzip.NewReader(plain)
	}
	if err != nil {
		t.Fatal(err)
	}
	entries, archive := map[string]string{}, tar.NewReader(plain)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		content, _ := io.ReadAll(archive)
		entries[header.Name] = string(content)
	}
	return entries
}

func TestBackupIsOneEncryptedFileWithTheKeys(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	a := newCluster(t, workersOnly, withConfig("backup: {dir: "+dir+", keep: 1, age_recipients: ["+key.Recipient().String()+"]}"))
	a.onHost("cp1", "echo '    - --encryption-provider-config=/etc/site/enc.yaml' >>/etc/kubernetes/manifests/kube-apiserver.yaml")
	a.wantProblems(nil, "backup")
	a.orchd(1, "run", "backup").says("a snapshot alone is no backup", "/etc/site/enc.yaml")

	a.onHost("cp1", "mkdir /etc/site; printf aescbc >/etc/site/enc.yaml")
	a.orchd(0, "run", "backup")
	if err := os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	a.orchd(6, "run", "update", "pause_after=canary")
	a.orchd(0, "run", "backup")
	a.orchd(0, "resume")
	a.wantProblems(nil)
	a.orchd(1, "run", "verify-backup").says("identity=FILE")
	a.orchd(0, "run", "verify-backup", "identity="+a.write("key.txt", key.String())).says("1 objects: 1 configmaps")
	a.orchd(1, "run", "verify-backup", "backup="+a.write("text.db", "hello")).says("damaged")

	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	if len(files) != 2 {
		t.Fatalf("the folder holds %q; want one backup, and the notes", files)
	}
	entries := unpack(t, files[0], key)
	for _, name := range []string{"backup.json", "etcd.db", "hosts/cp1/etc/kubernetes/pki/ca.key", "hosts/cp1/etc/kubernetes/pki/sa.key", "hosts/cp1/etc/site/enc.yaml"} {
		if entries[name] == "" {
			t.Errorf("the backup lacks %s", name)
		}
	}
	if left, _ := os.ReadDir(filepath.Join(a.stateDir(), "snapshots")); len(left) > 0 {
		t.Errorf("%s was left unencrypted", left[0].Name())
	}
}

func TestAPrivateKeyAsRecipientIsRefused(t *testing.T) {
	a := newAdmin(t)
	config := a.write("orchd.yaml", "backup: {age_recipients: [AGE-SECRET-KEY-1QQQQ]}")
	a.orchd(2, "run", "backup", "--config", config).says("expected a public key")
}

func TestDefragTakesTheLeaderLastAndOnlyWhileAllWork(t *testing.T) {
	a := newCluster(t, size(3, 1))
	a.orchd(0, "run", "defrag").says("no member needs it")
	leader := a.Report().Leader
	a.orchd(0, "run", "defrag", "force=true").says(", " + leader + " from ")
	if a.Report().Leader == leader {
		t.Errorf("%s still leads", leader)
	}
}

func TestARescueLeavesAloneAClusterWhoseObjectsAreNotInItsEtcd(t *testing.T) {
	a := newCluster(t, workersOnly)
	a.orchd(0, "run", "backup")
	a.orchd(0, "rescue", "--yes").says("nothing to rescue")
	a.orchd(3, "run", "restore", "--yes").says("nothing was changed")
	a.orchd(2, "run", "rescue", "--limit", "cp1").says("the whole cluster")
	a.wantUntouched()
}
