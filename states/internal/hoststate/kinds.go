// Package hoststate holds the kinds of state that work on a machine rather than on the cluster.
package hoststate

import (
	"context"
	"net"
	"time"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/host/local"
	"orchd/states/site"
)

// A connection is the part of *ssh.Host that the kinds use.
type connection interface {
	host.Runner
	BootID(ctx context.Context) (string, error)
	CheckLogin(ctx context.Context) error
	Dial(ctx context.Context, address string) (net.Conn, error)
	Disconnect()
	DiscardReceipts(ctx context.Context, prefix string) error
}

// machines leads to the hosts and to the admin node.
type machines interface {
	connect(h *state.Host) connection
	admin() local.Shell
}

type siteMachines struct{ site *site.Site }

func (m siteMachines) connect(h *state.Host) connection { return m.site.SSH(h) }

func (m siteMachines) admin() local.Shell {
	return local.Shell{Receipts: m.site.ReceiptDir()}
}

// Kinds returns the kinds of this package. s may be nil as long as none of them is run.
func Kinds(s *site.Site) []state.Kind {
	m, c := siteMachines{s}, siteCluster{s}
	const changes = state.Login | state.Disrupts
	return []state.Kind{{
		Name: "assert", Doc: "Fails unless an expression is true.",
		Scope: state.Anywhere, Traits: state.Looks,
		New: func() state.State { return &assert{} },
	}, {
		Name: "cmd.run", Doc: "Runs a command on the host, where it outlives the connection.",
		Scope: state.Targeted, Traits: changes,
		New: func() state.State { return &cmdRun{machines: m} },
	}, {
		Name: "cmd.local", Doc: "Runs a command on the admin node, with ORCHD_RUN, ORCHD_HOST, ORCHD_ADDRESS and ORCHD_HOST_KEY_FILE set.",
		Scope: state.Anywhere, Traits: state.Disrupts,
		New: func() state.State { return &cmdLocal{machines: m} },
	}, {
		Name: "file.managed", Doc: "Gives a file its content, mode and owner, in one step.",
		Scope: state.Targeted, Traits: changes,
		New: func() state.State { return &fileManaged{machines: m} },
	}, {
		Name: "files.managed", Doc: "Does what file.managed does for each of a map of files.",
		Scope: state.Targeted, Traits: changes,
		New: func() state.State { return &filesManaged{machines: m} },
	}, {
		Name: "file.absent", Doc: "Removes a file or a link.",
		Scope: state.Targeted, Traits: changes,
		New: func() state.State { return &fileAbsent{machines: m} },
	}, {
		Name: "pkg.installed", Doc: "Installs packages with apt, dnf or zypper.",
		Scope: state.Targeted, Traits: changes,
		New: func() state.State { return &pkgInstalled{machines: m} },
	}, {
		Name: "pkg.upgraded", Doc: "Upgrades every package but the held ones, kubelet, kubeadm and kubectl.",
		Scope: state.Targeted, Traits: changes,
		New: func() state.State { return &pkgUpgraded{machines: m} },
	}, {
		Name: "service.running", Doc: "Starts a systemd unit unless it runs.",
		Scope: state.Targeted, Traits: state.Login,
		New: func() state.State { return &serviceRunning{machines: m} },
	}, {
		Name: "service.stopped", Doc: "Stops a systemd unit if it runs.",
		Scope: state.Targeted, Traits: changes,
		New: func() state.State { return &serviceStopped{machines: m} },
	}, {
		Name: "service.restarted", Doc: "Restarts a systemd unit.",
		Scope: state.Targeted, Traits: changes,
		New: func() state.State { return &serviceRestarted{machines: m} },
	}, {
		Name: "http.wait", Doc: "Waits for a URL to answer. With a target, the host fetches it, so localhost means that host.",
		Scope: state.Anywhere, Traits: state.Looks,
		New: func() state.State { return &httpWait{Status: 200, Timeout: 5 * time.Minute, machines: m} },
	}, {
		Name: "ssh.ready", Doc: "Checks the host key, the login and sudo.",
		Scope: state.Targeted, Traits: state.Looks | state.Login,
		New: func() state.State { return &sshReady{machines: m} },
	}, {
		Name: "host.reboot", Doc: "Reboots the host if it is drained and etcd can spare it, and waits until it is back.",
		Scope: state.Targeted, Traits: changes | state.Halts,
		New: func() state.State { return &hostReboot{Halt: Halt{machines: m, cluster: c}, Timeout: 20 * time.Minute} },
	}, {
		Name: "host.poweroff", Doc: "Powers the host off if it is drained and etcd can spare it, and waits until it stops answering.",
		Scope: state.Targeted, Traits: changes | state.Halts,
		New: func() state.State {
			return &hostPoweroff{Halt: Halt{machines: m, cluster: c}, Timeout: 5 * time.Minute}
		},
	}}
}
