package kubeadm

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"orchd/modules/host/hosttest"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/kubeadm/upgrade"
	"orchd/modules/ssh"
)

const (
	containerd = "unix:///var/run/containerd/containerd.sock"
	criDockerd = "unix:///var/run/cri-dockerd.sock"
)

// A bareHost has a few tools on its PATH, and none of this machine's other programs.
type bareHost struct {
	*hosttest.Host
	t *testing.T
}

// newBareHost puts kubeadm, the kubelet and crictl in the folder.
func newBareHost(t *testing.T, folder string) bareHost {
	h := bareHost{hosttest.New(t), t}
	h.Fake("systemctl", "")
	h.Fake("kubeadm", `[ "$1" != version ] || echo v1.33.4`)
	h.Fake("kubelet", "echo Kubernetes v1.33.4")
	h.Fake("crictl", "")
	h.Write(folder+"/keep", "")
	h.Write("/run/keep", "")
	for _, name := range []string{"kubeadm", "kubelet", "crictl"} {
		h.must(os.Rename(filepath.Join(h.Root, "bin", name), filepath.Join(h.Root, folder, name)))
	}
	for _, name := range strings.Fields("base64 cat cp dirname grep head mkdir mktemp mv readlink rm tail touch tr") {
		tool, err := exec.LookPath(name)
		h.must(err)
		h.must(os.Symlink(tool, filepath.Join(h.Root, "bin", name)))
	}
	return h
}

func (h bareHost) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h bareHost) Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
	cmd.Script = "PATH=$PWD/bin\n" + strings.ReplaceAll(cmd.Script, layout.SearchPath, strings.ReplaceAll(layout.SearchPath, ":/", ":$PWD/"))
	return h.Host.Run(ctx, cmd)
}

func (h bareHost) examine(name string) Peer {
	m, err := Examine(h.t.Context(), h)
	h.must(err)
	return Peer{name, h, m}
}

func testSetup(t *testing.T, version string) *Setup {
	ca, _, err := cert.GenerateSelfSignedCertKey("kubernetes", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	setup, err := ParseSetup("{apiVersion: kubeadm.k8s.io/"+version+", kubernetesVersion: v1.33.4}", "192.0.2.10:6443", ca)
	if err != nil {
		t.Fatal(err)
	}
	return setup
}

func TestProgramsAreFoundOutsideTheSecurePath(t *testing.T) {
	for _, folder := range []string{"/usr/local/bin", "/opt/bin"} {
		h, ctx, setup := newBareHost(t, folder), t.Context(), testSetup(t, "v1beta4")
		spare := h.examine("spare1")
		if spare.Kubeadm != "v1.33.4" || spare.Kubelet != "v1.33.4" {
			t.Errorf("in %s: found %+v", folder, spare.Machine)
		}
		token, err := setup.CreateToken(ctx, h, "abcdef", time.Minute)
		h.must(err)
		_, err = Join{Setup: setup, Spare: spare, Token: token}.Run(ctx)
		h.must(err)
		h.Write("/var/lib/kubelet/config.yaml", "")
		step, err := upgrade.Step{Target: upgrade.Oldest("1.33.4")}.Command(ctx, h)
		h.must(err)
		_, err = h.Run(ctx, step)
		h.must(err)
		_, err = Reset(ctx, h, "")
		h.must(err)
		for _, call := range []string{"kubeadm token delete", "kubeadm token create", "kubeadm join", "kubeadm upgrade node", "kubeadm reset", "crictl ps"} {
			if !strings.Contains(h.Read("/calls"), call) {
				t.Errorf("in %s: no %s among\n%s", folder, call, h.Read("/calls"))
			}
		}
	}
}

func TestResetUsesTheNodesOwnSocket(t *testing.T) {
	for file, text := range map[string]string{
		layout.KubeletFlags:                   `KUBELET_KUBEADM_ARGS="--container-runtime-endpoint=unix:///own.sock --v=2"`,
		layout.KubeletInstanceConfig:          `containerRuntimeEndpoint: "unix:///own.sock"` + "\r\n",
		"/etc/default/kubelet":                "KUBELET_EXTRA_ARGS='--container-runtime-endpoint /own.sock'\n#--container-runtime-endpoint=/old.sock",
		"/etc/kubernetes/kubelet-config.yaml": "containerRuntimeEndpoint: unix:///own.sock # Kubespray's\n",
	} {
		h := newBareHost(t, "/opt/bin")
		h.Write("/var/run/cri-dockerd.sock", "")
		h.Write("/var/run/containerd/containerd.sock", "")
		h.Write("/var/lib/kubelet/config.yaml", `containerRuntimeEndpoint: ""`)
		h.Write(file, text)
		// The second time, kubeadm has deleted the file.
		for range 2 {
			h.Write("/calls", "")
			_, err := Reset(t.Context(), h, "")
			h.must(err)
			if calls := h.Read("/calls"); !strings.Contains(calls, "--cri-socket=unix:///own.sock\n") || !strings.Contains(calls, "--runtime-endpoint=unix:///own.sock ps") {
				t.Errorf("with %s:\n%s", file, calls)
			}
			h.Write(file, "")
		}
	}
}

func TestResetWipesAnotherCertificatesDir(t *testing.T) {
	h := newBareHost(t, "/opt/bin")
	h.Write(layout.APIServerManifest, "    - --tls-cert-file="+h.Root+"/certs/apiserver.crt\n")
	for _, name := range []string{"ca.key", "sa.key", "etcd/ca.key", "web.key"} {
		h.Write("/certs/"+name, "key")
	}
	_, err := Reset(t.Context(), h, "")
	h.must(err)
	left, _ := filepath.Glob(h.Root + "/certs/*.key")
	inEtcd, _ := filepath.Glob(h.Root + "/certs/etcd/*")
	if len(left) != 1 || filepath.Base(left[0]) != "web.key" || len(inEtcd) > 0 {
		t.Errorf("left: %q %q", left, inEtcd)
	}
}

func TestASpareWithTwoSocketsTakesThatOfTheOthers(t *testing.T) {
	h := hosttest.New(t)
	h.Write("/docker.sock", "")
	docker := "unix://" + h.Root + "/docker.sock"
	spare := Peer{"spare1", h, Machine{sockets: []string{criDockerd, containerd}}}
	models := []Peer{{Machine: Machine{socket: "unix://" + h.Root + "/absent.sock"}}, {Machine: Machine{socket: docker}}}
	if got, err := ChooseSocket(t.Context(), spare, models); got != docker || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := ChooseSocket(t.Context(), spare, models[:1]); !strings.Contains(fmt.Sprint(err), "no Node shows which") {
		t.Errorf("got %v", err)
	}
}

func TestAVirtualAddressIsNotAdvertised(t *testing.T) {
	setup := testSetup(t, "v1beta4")
	model := &Peer{Machine: Machine{apiServer: map[string]string{"advertise-address": "192.0.2.11"}}}
	for _, c := range []struct{ own, virtual string }{
		{"192.0.2.201/24 brd 192.0.2.255 scope global eth0", "192.0.2.9/32 scope global eth0"},
		{"192.0.2.201/24 scope global dynamic eth0", "192.0.2.9/24 scope global secondary eth0"},
		{"192.0.2.201/32 scope global eth0", "192.0.2.10/32 scope global eth0"}, // the endpoint, where every address stands alone
	} {
		virtual, _, _ := strings.Cut(c.virtual, "/")
		spare := parseMachine(fmt.Sprintf("addresses=192.0.2.201 %s\nip=2: eth0 inet %s\nip=2: eth0 inet %s\n", virtual, c.own, c.virtual))
		text, err := Join{Setup: setup, Spare: Peer{Machine: spare}, Model: model, Virtual: setup.EndpointAddresses(t.Context(), nil)}.configuration()
		if err != nil || !strings.Contains(string(text), "advertiseAddress: 192.0.2.201") {
			t.Errorf("beside %s: %v\n%s", c.virtual, err, text)
		}
	}
}

func TestKubeletFlagsAreCarriedOverOrNamed(t *testing.T) {
	with := func(flags string) Machine {
		return parseMachine("addresses=10.0.2.15 192.0.2.201 2001:db8::9\nkubelet_flags=KUBELET_EXTRA_ARGS=\"" + flags + "\"\n")
	}
	for _, c := range []struct {
		spare  string
		models []string
		want   string
	}{
		{"", []string{"--node-ip=192.0.2.11 --hostname-override=a --container-runtime-endpoint=unix:///a"}, "{192.0.2.201 []}"},
		{"", []string{"--node-ip 192.0.2.11,2001:db8::1"}, "{192.0.2.201,2001:db8::9 []}"},
		{"", []string{"--node-ip=::"}, "{:: []}"},
		{"", []string{"--node-ip=203.0.113.1 --cloud-provider=external"}, "{ [cloud-provider node-ip]}"},
		{"--node-ip=10.0.2.15 --max-pods=9", []string{"--node-ip=192.0.2.11 --max-pods=99"}, "{ []}"},
		{"", []string{"--max-pods=99 --v=2", "--v=4"}, "{ [v]}"},
	} {
		var models []Peer
		for _, flags := range c.models {
			models = append(models, Peer{Machine: with(flags)})
		}
		if got := fmt.Sprint(with(c.spare).KubeletLike(models, nil)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	for version, want := range map[string]string{"v1beta3": "node-ip: 192.0.2.201", "v1beta4": "- name: node-ip value: 192.0.2.201"} {
		text, err := Join{Setup: testSetup(t, version), NodeIP: "192.0.2.201", Socket: criDockerd}.configuration()
		if got := strings.Join(strings.Fields(string(text)), " "); err != nil || !strings.Contains(got, "criSocket: "+criDockerd+" kubeletExtraArgs: "+want) {
			t.Errorf("%s: %v\n%s", version, err, text)
		}
	}
}

func TestProgramsThatNoPackageOwnsAreNotReplaceable(t *testing.T) {
	h := newBareHost(t, "/usr/local/bin")
	h.Fake("systemctl", `echo "ExecStart={ path=$PWD/usr/local/bin/kubelet ; argv[]=kubelet ; }"`)
	got := strings.ReplaceAll(fmt.Sprint(CheckReplaceable(t.Context(), h, "1.33.40")), h.Root, "")
	if !strings.Contains(got, "no package owns /usr/local/bin/kubeadm or /usr/local/bin/kubelet") {
		t.Errorf("got %s", got)
	}
	h.must(CheckReplaceable(t.Context(), h, "v1.33.4"))
	h.Fake("rpm", "echo site-kubernetes")
	h.must(CheckReplaceable(t.Context(), h, "1.34.3"))
}
