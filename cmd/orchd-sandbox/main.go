// Command orchd-sandbox runs a command against a rehearsal cluster on loopback.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"orchd/cmd/internal/sandbox"
)

// The statuses that are not COMMAND's own.
const (
	exitUsage     = 2
	exitCannotRun = 126
	exitNotFound  = 127
	exitSignalled = 128
)

const description = `Start a rehearsal cluster whose nodes all need a reboot, run COMMAND with ORCHD_CONFIG and
KUBECONFIG pointing at it, say what was done to it, and exit with COMMAND's status.
SSH and etcd are real. The hosts and the Kubernetes API are simulated, and nothing
that is sent to a host runs on this machine.

Faults (without HOST: the first worker, or else the first host that the fault fits):
`

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

// An invocation is one use of the program.
type invocation struct {
	options        sandbox.Options
	reportFile     string
	stdout, stderr io.Writer
	status         int
}

func run(args []string, stdout, stderr io.Writer) int {
	in := &invocation{options: sandbox.DefaultOptions(), stdout: stdout, stderr: stderr}
	command := in.command()
	command.SetArgs(append([]string{}, args...)) // With nil, cobra would read os.Args.
	if err := command.Execute(); err != nil {
		fmt.Fprintln(stderr, "orchd-sandbox:", err)
		if in.status == 0 {
			return exitUsage
		}
	}
	return in.status
}

func (in *invocation) command() *cobra.Command {
	command := &cobra.Command{
		Use: "orchd-sandbox [flags] -- COMMAND...", Long: description + faultTable(),
		Example:      "  orchd-sandbox --fault never-returns=worker2 -- orchd run update reboot_timeout=5s",
		SilenceUsage: true, SilenceErrors: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(_ *cobra.Command, argv []string) error { return in.rehearse(argv) },
	}
	command.SetOut(in.stdout)
	flags, o := command.Flags(), &in.options
	flags.SetInterspersed(false)
	flags.IntVar(&o.ControlPlanes, "control-planes", o.ControlPlanes, "number of control planes (cp1, ...)")
	flags.IntVar(&o.Workers, "workers", o.Workers, "number of workers (worker1, ...)")
	flags.IntVar(&o.EtcdHosts, "etcd-hosts", 0, "number of dedicated etcd hosts (etcd1, ...); without any, etcd runs on the control planes")
	flags.IntVar(&o.Spares, "spares", 0, "number of hosts that are only in the config (spare1, ...)")
	flags.IntVar(&o.Zones, "zones", o.Zones, "number of zones (zone1, ...)")
	flags.IntVar(&o.PodsPerNode, "pods-per-node", o.PodsPerNode, "workload pods for each node")
	flags.DurationVar(&o.RebootTime, "reboot-time", o.RebootTime, "how long a rebooting host is dark")
	flags.StringSliceVar(&o.UpToDate, "up-to-date", nil, "`HOSTS` that need no reboot: names or globs, with commas")
	flags.BoolVar(&o.HostsOnly, "hosts-only", false, "plain SSH hosts, with neither Kubernetes nor etcd")
	flags.StringVar(&o.ConfigFile, "config", "", "YAML `FILE` to merge into the generated orchd config, for hooks and pillar")
	flags.StringArrayVar(&o.Faults, "fault", nil, "inject the fault `KIND[=HOST]`; repeatable")
	flags.StringVar(&in.reportFile, "report", "", "write the account and an event log to `FILE` as JSON")
	return command
}

func faultTable() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, fault := range sandbox.FaultHelp() {
		fmt.Fprintf(table, "  %s\t%s\n", fault.Usage, fault.Doc)
	}
	table.Flush()
	return text.String()
}

func (in *invocation) rehearse(argv []string) (err error) {
	if len(argv) == 0 {
		return errors.New("no COMMAND given; try: orchd-sandbox -- orchd run update")
	}
	// Caught from the start, so that the sandbox always removes its folder.
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	box, err := sandbox.Start(in.options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	child := exec.Command(argv[0], argv[1:]...)
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, in.stdout, in.stderr
	child.Env = append(os.Environ(), "ORCHD_CONFIG="+box.ConfigPath(), "KUBECONFIG="+box.KubeconfigPath())
	if in.status, err = supervise(child, signals); err != nil {
		return err
	}
	return in.account(box.Report())
}

func (in *invocation) account(report sandbox.Report) error {
	fmt.Fprint(in.stderr, report.Summary())
	if in.reportFile == "" {
		return nil
	}
	text, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(in.reportFile, append(text, '\n'), 0o644)
}
