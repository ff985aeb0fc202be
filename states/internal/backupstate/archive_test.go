package backupstate

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
)

const sample = "../../../testdata/formats/backup-v1.tar.gz"

func TestABackupOfTheFirstFormatOpensAndADamagedOneDoesNot(t *testing.T) {
	whole, err := os.ReadFile(sample)
	if err != nil {
		t.Fatal(err)
	}
	about, err := verify(bytes.NewReader(whole))
	if err != nil || about.Files[snapshotName] == "" || about.Hosts[0].Name != "cp1" || about.Taken.IsZero() {
		t.Fatalf("got %+v, %v", about, err)
	}
	flipped := slices.Clone(whole)
	flipped[len(flipped)/2] ^= 1
	for name, damaged := range map[string][]byte{"cut": whole[:len(whole)-4], "flipped": flipped, "empty": nil} {
		if _, err := verify(bytes.NewReader(damaged)); err == nil {
			t.Errorf("one that is %s passes", name)
		}
	}
}

func TestOnlyTheClustersOldestBackupsAreSurplus(t *testing.T) {
	s := series{prefix: "backup-a-"}
	s.Keep = 2
	got := s.surplus([]string{
		"backup-a-20260103-000000-cccc.tar.gz.age", "backup-a-20260102-000000-bbbb.tar.gz", "backup-a-20200101-000000-back.tar.gz",
		"backup-b-20260101-000000-aaaa.tar.gz", "backup-a-20260101-000000-aaaa.tar.gz.keep",
	}, "backup-a-20200101-000000-back.tar.gz")
	if !slices.Equal(got, []string{"backup-a-20260102-000000-bbbb.tar.gz"}) {
		t.Errorf("got %q", got)
	}
}

func TestAFileThatAFlagNamesIsFollowedThroughItsMount(t *testing.T) {
	named, err := namedFiles([]byte(`spec:
  containers:
  - command: [kube-apiserver, --encryption-provider-config=/in/enc/a.yaml, --audit-log-path=/var/log/audit, --audit-policy-file, /inner/policy]
    volumeMounts: [{name: outer, mountPath: /in}, {name: enc, mountPath: /in/enc/}]
  volumes: [{name: outer, hostPath: {path: /srv}}, {name: enc, hostPath: {path: /opt/keys}}]`))
	if err != nil || len(named) != 2 || named["encryption-provider-config"] != "/opt/keys/a.yaml" || named["audit-policy-file"] != "/inner/policy" {
		t.Errorf("got %q, %v", named, err)
	}
}

func TestTheCAsAreLookedForInTheClustersOwnFolder(t *testing.T) {
	files := Files{"/etc/kubernetes/pki/ca.crt": {Content: []byte("a leftover")}}
	if err := files.checkCAs(nil, "/etc/ssl/k8s"); err == nil || err.Error() != "it has no /etc/ssl/k8s/ca.crt" {
		t.Errorf("got %v", err)
	}
}

func TestAnEncryptedBackupOpensOnlyWithItsKey(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	source := Source{Path: filepath.Join(t.TempDir(), "renamed"), Identity: filepath.Join(t.TempDir(), "key")}
	items := Files{"/etc/kubernetes/pki/sa.key": {0o600, []byte("secret")}}.items("cp1")
	_, err = save(source.Path, index{}, items, []age.Recipient{key.Recipient()})
	if err := errors.Join(err, os.WriteFile(source.Identity, []byte("# made today\r\n"+key.String()+"\r\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if b, err := source.OpenFiles(); err != nil || string(b.Files["cp1"]["/etc/kubernetes/pki/sa.key"].Content) != "secret" {
		t.Errorf("got %+v, %v", b, err)
	}
	if _, err := (Source{Path: source.Path}).OpenFiles(); err == nil || !strings.Contains(err.Error(), "identity=FILE") {
		t.Errorf("without the key: %v", err)
	}
}
