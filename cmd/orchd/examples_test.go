package main

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchd/cmd/internal/sandbox"
)

func readText(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// example returns a file of examples/ with each old text replaced by the new one after it, as its user would edit it.
func example(t *testing.T, name string, oldNew ...string) string {
	t.Helper()
	text := readText(t, "../../examples", name)
	for i := 0; i < len(oldNew); i += 2 {
		if !strings.Contains(text, oldNew[i]) {
			t.Fatalf("examples/%s no longer has %q", name, oldNew[i])
		}
	}
	return strings.NewReplacer(oldNew...).Replace(text)
}

func (a *admin) sandboxSSHConfig() string {
	return filepath.Join(filepath.Dir(a.ConfigPath()), "ssh_config")
}

// outputOn returns what a command prints on a host of the sandbox.
func (a *admin) outputOn(host, command string) string {
	a.t.Helper()
	if err := a.Shell(host, `logger "$(`+command+` | base64 | tr -d '\n')"`); err != nil {
		a.t.Fatal(err)
	}
	logged := a.story(sandbox.EventLog)
	output, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(logged[len(logged)-1], host+" "))
	if err != nil {
		a.t.Fatal(err)
	}
	return string(output)
}

// fakeCeph is degraded at the first look after noout was set.
const fakeCeph = `#!/bin/sh
cd "$HOME"
echo "$*" >>calls
case $2 in
set-group) touch noout degraded ;;
unset-group) rm -f noout degraded ;;
detail)
	[ -e noout ] || exec echo HEALTH_OK
	printf 'HEALTH_WARN\n[WRN] OSD_FLAGS: flags are set\n    host has flags noout\n'
	[ ! -e degraded ] || { rm degraded; echo '[WRN] PG_DEGRADED: Degraded data redundancy'; }
esac
`

func TestCephExample(t *testing.T) {
	const labelled = `hosts: {worker1: &osd {labels: {ceph-osd: "true"}}, worker2: *osd}`
	a := newCluster(t, size(1, 2), withConfig(example(t, "ceph/orchd.yaml", "interval: 10s", "interval: 1ms")+labelled), faults("new-host-key=worker2"))
	if err := os.Chmod(a.write("ceph", fakeCeph), 0o700); err != nil {
		t.Fatal(err)
	}
	a.env = append(a.env, "PATH="+a.dir+":"+os.Getenv("PATH"))

	a.orchd(1, "run", "update", "batch=2").says("batch would override")
	a.wantUntouched()
	a.write("calls", "")

	a.orchd(1, "run", "update").says("host key")
	a.wantReboots("cp1", "worker1", "worker2")
	want := `health detail
osd set-group noout worker1
health detail
health detail
osd unset-group noout worker1
health detail
osd set-group noout worker2
osd unset-group noout worker2
`
	if diff := cmp.Diff(want, readText(t, a.dir, "calls")); diff != "" {
		t.Errorf("the calls of ceph (-want +got):\n%s", diff)
	}
}

func TestExternalEtcdExample(t *testing.T) {
	a := newCluster(t, size(1, 1), upToDate("cp1", "worker1", "etcd1"), func(_ *admin, o *sandbox.Options) { o.EtcdHosts = 3 })
	for name, source := range map[string]string{
		"etcd-ca.crt": "etcd/ca.crt", "etcd-client.crt": "apiserver-etcd-client.crt", "etcd-client.key": "apiserver-etcd-client.key",
	} {
		a.write(name, a.outputOn("cp1", "cat /etc/kubernetes/pki/"+source))
	}
	var edits []string
	for i, endpoint := range regexp.MustCompile(`https://[\d.:]+`).FindAllString(a.outputOn("cp1", "grep etcd-servers /etc/kubernetes/manifests/*"), -1) {
		member, _ := url.Parse(endpoint)
		address := fmt.Sprint("192.0.2.3", i+1)
		edits = append(edits, address+":2379", member.Host, address, member.Hostname())
	}
	text := example(t, "external-etcd/orchd.yaml", edits...)
	if strings.Contains(text, "192.0.2.") {
		t.Fatalf("an address outside the sandbox is left:\n%s", text)
	}
	config := a.write("orchd.yaml", text+fmt.Sprintf("ssh: {config: %q}\nkubernetes: {kubeconfig: %q}", a.sandboxSSHConfig(), a.KubeconfigPath()))

	a.orchd(0, "run", "update", "--config", config)
	a.wantReboots("etcd2", "etcd3")

	a.write("etcd-client.key", "")
	a.orchd(3, "plan", "update", "force=true", "--config", config).says("etcd")
}

func TestBastionExample(t *testing.T) {
	a := newCluster(t, workersOnly)
	bastion := regexp.MustCompile(`127[\d.]+`).FindString(a.outputOn("cp1", "grep advertise-address /etc/kubernetes/manifests/kube-apiserver.yaml"))
	a.write("ssh_config", readText(t, a.sandboxSSHConfig())+example(t, "bastion/ssh_config", "bastion.example.com", bastion))
	flags := []string{"--config", a.write("orchd.yaml", example(t, "bastion/orchd.yaml")), "--kubeconfig", a.KubeconfigPath()}

	a.orchd(0, append(flags, "run", "update")...)
	a.wantReboots("worker1", "worker2")

	if err := a.Inject("no-forwarding=cp1"); err != nil {
		t.Fatal(err)
	}
	a.orchd(3, append(flags, "plan", "update")...).says("bastion", "forbids forwarding")
}

func TestRollingRestartExample(t *testing.T) {
	a := newCluster(t, plainHosts(2))
	file := a.write("restart.yaml", example(t, "rolling-restart/restart.yaml"))
	config := a.write("orchd.yaml", example(t, "rolling-restart/orchd.yaml"))
	a.orchd(0, "plan", file, "unit=nginx", "url=http://localhost/healthz", "--offline", "--config", config).says("web3", "http.wait")

	if restarts := strings.Count(a.orchd(0, "run", file, "unit=chrony").output(), "service.restarted changed"); restarts != 2 {
		t.Errorf("%d restarts on two hosts", restarts)
	}
	if err := a.Shell("worker2", "systemctl stop chrony"); err != nil {
		t.Fatal(err)
	}
	a.orchd(3, "run", file, "unit=chrony").says("worker2", "inactive").neverSays("service.restarted")
}
