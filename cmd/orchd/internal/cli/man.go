package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"orchd/cmd/orchd/internal/runner"
)

// manEnding is what no command says of itself.
const manEnding = `.SH ENVIRONMENT
.TP
.B ORCHD_CONFIG
The config file, unless \-\-config names one.
.TP
.B KUBECONFIG
As for kubectl.
.TP
.B NO_COLOR
If it is not empty, nothing is printed in colour.
.SH FILES
.TP
.IR ./orchd.yaml ", " /etc/orchd/orchd.yaml
The config. On a kubeadm cluster, a kubeconfig and ~/.ssh/config are enough without one.
.TP
.I ~/.local/state/orchd
Runs, etcd snapshots and the pillar cache, unless state_dir or XDG_STATE_HOME says otherwise.
.SH SEE ALSO
.BR kubectl (1),
.BR ssh_config (5),
and the manual in /usr/share/doc/orchd.
`

var exitMeanings = []struct {
	code    exitCode
	meaning string
}{
	{exitOK, "Done, or nothing to do."},
	{exitFailed, "A state failed."},
	{exitBadInput, "Bad usage or input; nothing was changed."},
	{exitRefused, "A pre-check refused; nothing was changed."},
	{exitBusy, "Another run holds the cluster, or a killed or interrupted one must be resumed or aborted."},
	{exitPartial, "Finished, but hosts were left out; they are named."},
	{exitInterrupted, "Interrupted; orchd resume continues."},
}

func (a *app) manCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "man",
		Short:  "Print the man page",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var page strings.Builder
			writeMan(&page, cmd.Root())
			_, err := io.WriteString(a.stdout, page.String())
			return asFailure(err)
		},
	}
}

// writeMan makes one page of all the commands, where cobra's own generator would make one for each.
func writeMan(w io.Writer, root *cobra.Command) {
	fmt.Fprintf(w, ".TH ORCHD 1 \"\" \"orchd %s\"\n.nh\n.ad l\n.SH NAME\norchd \\- %s\n", thisBuild().Version, roff(root.Short))
	fmt.Fprintf(w, ".SH SYNOPSIS\n.B orchd\n.I COMMAND\n[flags]\n.SH DESCRIPTION\n%s\n", roff(root.Long))
	writeManExample(w, root.Example)
	fmt.Fprintln(w, ".SH OPTIONS")
	writeManFlags(w, root.PersistentFlags())
	fmt.Fprintln(w, ".SH COMMANDS")
	writeManCommands(w, root)
	fmt.Fprintln(w, ".SH BUILT-IN ORCHESTRATIONS")
	for _, b := range runner.Builtins() {
		fmt.Fprintf(w, ".TP\n.B %s\n%s.\n", roff(b.Name), roff(b.Description))
	}
	fmt.Fprintln(w, ".SH EXIT STATUS")
	for _, exit := range exitMeanings {
		fmt.Fprintf(w, ".TP\n.B %d\n%s\n", int(exit.code), roff(exit.meaning))
	}
	fmt.Fprint(w, manEnding)
}

func writeManCommands(w io.Writer, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		switch {
		case !cmd.IsAvailableCommand():
		case cmd.HasSubCommands() && cmd.Long == "":
			writeManCommands(w, cmd)
		default:
			description := cmd.Long
			if description == "" {
				description = cmd.Short + "."
			}
			fmt.Fprintf(w, ".SS \"%s\"\n%s\n", roff(parent.CommandPath()+" "+cmd.Use), roff(description))
			writeManFlags(w, cmd.NonInheritedFlags())
			writeManExample(w, cmd.Example)
		}
	}
}

func writeManFlags(w io.Writer, flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		names := "--" + flag.Name
		if flag.Shorthand != "" {
			names = "-" + flag.Shorthand + ", " + names
		}
		fmt.Fprintf(w, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(names), roff(value), roff(usage))
	})
}

func writeManExample(w io.Writer, example string) {
	fmt.Fprintf(w, ".PP\n.nf\n%s\n.fi\n", roff(example))
}

// roff keeps text from being read as requests, and its hyphens and quotes fit to be copied.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "\n\n", "\n.PP\n\\&", "\n", "\n\\&").Replace(text)
}
