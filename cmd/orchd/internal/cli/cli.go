// Package cli is orchd's command line: flags, signals, prompts, displays and exit codes.
package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/view"
)

const builtinPrefix = runner.BuiltinPrefix

// An app is one invocation of orchd, and the runner's front end.
type app struct {
	stdin          *os.File
	stdout, stderr io.Writer
	log            zerolog.Logger
	// screen is nil unless standard output is a terminal that can show the live view.
	screen *view.Screen
	args   []string

	configPath, kubeconfig, kubeContext string
	output                              outputFormat
	verbose                             bool
}

// Main runs orchd and returns its exit code.
func Main(args []string) int {
	a := &app{args: args, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, output: textOutput, screen: newScreen(os.Stdout)}
	a.log = a.newLogger()
	root := a.rootCommand()
	root.SetArgs(args)
	return a.exit(root.Execute())
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "orchd",
		Short: "Update, upgrade, replace and remove the nodes of a Kubernetes cluster over SSH",
		Example: `  orchd doctor                can it reach and do everything?
  orchd plan update           see what an update would do
  orchd run update batch=25%  do it, a quarter of the workers at a time
  orchd resume                continue after a crash, Ctrl-C or a failure`,
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.log = a.newLogger() },
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.configPath, "config", "", "the config `file` (default $ORCHD_CONFIG, ./orchd.yaml, /etc/orchd/orchd.yaml, or none)")
	flags.StringVar(&a.kubeconfig, "kubeconfig", "", "the kubeconfig `file`, as for kubectl")
	flags.StringVar(&a.kubeContext, "context", "", "the kubeconfig's context")
	flags.VarP(&a.output, "output", "o", "the format of results: text or json")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "log more on standard error")
	root.AddCommand(
		a.runCommand(), a.removeCommand(), a.rescueCommand(), a.planCommand(), a.validateCommand(),
		a.statusCommand(), a.adoptCommand(), a.execCommand(), a.maintenanceCommand(),
		a.pauseCommand(), a.resumeCommand(), a.abortCommand(), a.rollbackCommand(), a.quarantineCommand(),
		a.runsCommand(), a.showCommand(), a.pruneCommand(), a.pillarCommand(),
		a.serveCommand(), a.reportCommand(), a.doctorCommand(), a.exportCommand(), a.versionCommand(), a.manCommand(),
	)
	a.addCompletions(root)
	addHelp(root)
	return root
}

// runner may be called once the flags are parsed.
func (a *app) runner() *runner.Runner {
	r := &runner.Runner{ConfigFile: a.configPath, Kubeconfig: a.kubeconfig, KubeContext: a.kubeContext, Log: a.log}
	if a.Attended() {
		r.AskSecret = a.askSecret
	}
	return r
}

// say tells the operator something that is no event.
func (a *app) say(format string, args ...any) {
	if a.output == jsonOutput {
		a.log.Info().Msgf(format, args...)
		return
	}
	fmt.Fprintf(view.Plain(a.stdout), format+"\n", args...)
}

func (a *app) newLogger() zerolog.Logger {
	level := zerolog.InfoLevel
	if a.verbose {
		level = zerolog.DebugLevel
	}
	writer := a.stderr
	if a.output == textOutput {
		writer = view.NewLog(a.messages(), wantsColor(a.stderr))
	}
	return zerolog.New(zerolog.SyncWriter(writer)).Level(level).With().Timestamp().Logger()
}

type outputFormat string

const (
	textOutput outputFormat = "text"
	jsonOutput outputFormat = "json"
)

func (f *outputFormat) String() string { return string(*f) }
func (f *outputFormat) Type() string   { return "format" }

func (f *outputFormat) Set(text string) error {
	if format := outputFormat(text); format != textOutput && format != jsonOutput {
		return fmt.Errorf("it must be %s or %s", textOutput, jsonOutput)
	}
	*f = outputFormat(text)
	return nil
}
