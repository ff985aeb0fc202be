package sandbox

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	machine "orchd/modules/host"
	"orchd/modules/ssh"
)

// A rig drives a sandbox with orchd's own SSH client.
type rig struct {
	*testing.T
	box  *Sandbox
	pool *ssh.Pool
}

func start(t *testing.T, options Options, faults ...string) rig {
	t.Parallel()
	options.Faults, options.RebootTime = faults, time.Millisecond
	box, err := Start(options)
	if err != nil {
		t.Fatal(err)
	}
	pool := ssh.NewPool(ssh.Options{Login: ssh.Login{ConfigFile: filepath.Join(box.dir, sshConfigFile)}})
	t.Cleanup(func() {
		pool.Close()
		if err := box.Close(); err != nil {
			t.Error(err)
		}
	})
	return rig{t, box, pool}
}

func plainHosts(count int) Options { return Options{Workers: count, Zones: 1, HostsOnly: true} }

func (r rig) host(name string) *ssh.Host {
	return r.pool.Host(ssh.Target{Name: name, Address: r.box.byName[name].address})
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) run(name, script string) string {
	r.Helper()
	result, err := r.host(name).Run(r.Context(), ssh.Command{Script: script})
	if r.must(err); result.Status != 0 {
		r.Fatalf("%s: %+v", script, result)
	}
	return result.Stdout
}

func (r rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting until %s", what)
		}
	}
}

// orderReboot returns the boot ID from before.
func (r rig) orderReboot(name string) string {
	r.Helper()
	old, err := machine.BootID(r.Context(), r.host(name))
	r.must(err)
	r.must(machine.Reboot(r.Context(), r.host(name), old))
	return old
}

func (r rig) reboot(name string) {
	r.Helper()
	old := r.orderReboot(name)
	r.eventually(name+" is back", func() bool {
		id, err := machine.BootID(r.Context(), r.host(name))
		return err == nil && id != old
	})
}

// api returns the status of a health check with the kubeconfig, or 0. An empty server means the kubeconfig's.
func (r rig) api(server string) int {
	config, err := clientcmd.BuildConfigFromFlags(server, r.box.KubeconfigPath())
	r.must(err)
	client, err := rest.HTTPClientFor(config)
	r.must(err)
	return statusOf(client, config.Host+"/healthz")
}

// component returns the status of a health check on a host's loopback, or 0.
func (r rig) component(name string, port int) int {
	return statusOf(&http.Client{Transport: &http.Transport{
		DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return r.host(name).Dial(ctx, address) },
	}}, fmt.Sprintf("https://127.0.0.1:%d/healthz", port))
}

func statusOf(client *http.Client, url string) int {
	response, err := client.Get(url)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}
