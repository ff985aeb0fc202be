package kubeadm

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"orchd/modules/ssh"
)

// A parrot prints what a script gets as input, and then ends with its status.
type parrot struct {
	commands []ssh.Command
	status   int
}

func (p *parrot) Run(_ context.Context, cmd ssh.Command) (ssh.Result, error) {
	p.commands = append(p.commands, cmd)
	if cmd.Stdin == "" {
		return ssh.Result{}, nil
	}
	return ssh.Result{Status: p.status, Stdout: cmd.Stdin, Stderr: strings.ReplaceAll(cmd.Stdin, "\n", " ")}, nil
}

func TestTheTokenTravelsOnlyOnStandardInput(t *testing.T) {
	ca, _, err := cert.GenerateSelfSignedCertKey("kubernetes", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	setup, err := ParseSetup("{apiVersion: kubeadm.k8s.io/v1beta4, kubernetesVersion: v1.33.4}", "192.0.2.1:6443", ca)
	if err != nil {
		t.Fatal(err)
	}
	host := &parrot{}
	token, err := setup.CreateToken(t.Context(), host, TokenID("test"), time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	_, secret, _ := strings.Cut(token, ".")

	host.status = 1
	output, err := Join{Setup: setup, Spare: Peer{Name: "spare1", Runner: host}, Token: token, Patches: "/patches"}.Run(t.Context())
	if said := fmt.Sprint(output, err); err == nil || strings.Contains(said, secret) || !strings.Contains(said, "sha256:") || !strings.Contains(said, "directory: /patches") {
		t.Errorf("a failed join says: %s", said)
	}
	carriers := 0
	for _, cmd := range host.commands {
		if strings.Contains(cmd.Stdin, secret) {
			carriers++
		}
		if cmd.Stdin = ""; strings.Contains(fmt.Sprint(cmd), secret) {
			t.Errorf("the token is in %+v", cmd)
		}
	}
	if carriers != 2 {
		t.Errorf("%d scripts got the token, want kubeadm token create and kubeadm join", carriers)
	}
}

func TestANewControlPlaneAdvertisesItselfOnTheOthersNetwork(t *testing.T) {
	m := Machine{Addresses: []string{"203.0.113.9", "10.1.9.9", "10.1.2.9", "2001:db8::9"}}
	for other, want := range map[string]string{"10.1.2.3": "10.1.2.9", "2001:db8::1": "2001:db8::9", "192.0.2.1": "", "": ""} {
		if got := m.nearestAddress(other); got != want {
			t.Errorf("beside %q: got %q, want %q", other, got, want)
		}
	}
}

func TestExtraArgsAreReadInBothOfKubeadmsForms(t *testing.T) {
	for _, args := range []string{"{audit-policy-file: /a}", "[{name: audit-policy-file, value: /a}]"} {
		setup, err := ParseSetup("{apiVersion: x, kubernetesVersion: v1.33.4, apiServer: {extraArgs: "+args+"}}", "", nil)
		if err != nil || fmt.Sprint(setup.config.APIServer.ExtraArgs) != "[audit-policy-file]" {
			t.Errorf("%s: got %+v, %v", args, setup, err)
		}
	}
}
