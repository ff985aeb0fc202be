package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/compile"
	"orchd/orch"
	"orchd/states"
)

const helpWidth = 80

var commandGroups = []struct {
	title    string
	commands []string
}{
	{"Look:", []string{"status", "plan", "doctor", "pillar"}},
	{"Change:", []string{"run", "remove", "adopt"}},
	{"Recover:", []string{"resume", "abort", "quarantine"}},
	{"Look back:", []string{"runs", "show", "report"}},
	{"Write orchestrations:", []string{"export", "validate"}},
}

// addHelp groups the commands, and fits their help to 80 columns.
func addHelp(root *cobra.Command) {
	root.Version = thisBuild().String()
	root.SetVersionTemplate("orchd {{.Version}}\n")
	root.Long = "orchd updates, upgrades, replaces and removes the nodes of a Kubernetes cluster over SSH, " +
		"without losing etcd quorum, breaking a disruption budget or losing track of what it did."
	root.InitDefaultCompletionCmd()
	for _, group := range commandGroups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
	}
	for _, cmd := range root.Commands() {
		for _, group := range commandGroups {
			if slices.Contains(group.commands, cmd.Name()) {
				cmd.GroupID = group.title
			}
		}
		switch cmd.Name() {
		case "completion":
			cmd.Short = "Print the completion script for a shell"
			cmd.Long = "Print the completion script for bash, zsh, fish or powershell. It completes hosts, groups, runs, built-in orchestrations and their parameters."
			cmd.Example = "  source <(orchd completion bash)\n  orchd completion fish > ~/.config/fish/completions/orchd.fish"
		case "pillar":
			cmd.Example = "  orchd pillar get groups"
		}
	}
	cobra.AddTemplateFunc("hang", func(text string) string { return view.Hang(text, helpWidth, root.Commands()[0].NamePadding()+3) })
	root.SetUsageTemplate(strings.NewReplacer(
		"FlagUsages", fmt.Sprint("FlagUsagesWrapped ", helpWidth), "{{.Short}}", "{{hang .Short}}",
	).Replace(root.UsageTemplate()))
	root.SetHelpFunc(printHelp)
}

func printHelp(cmd *cobra.Command, _ []string) {
	description := cmd.Long
	switch {
	case description == "":
		description = cmd.Short + "."
	case cmd.HasParent() && cmd.Parent().Name() == "completion": // cobra has laid these out
		fmt.Fprint(cmd.OutOrStdout(), description, "\n", cmd.UsageString())
		return
	}
	fmt.Fprint(cmd.OutOrStdout(), view.Hang(description, helpWidth, 0), "\n\n", cmd.UsageString())
	if strings.Contains(cmd.Use, "FILE [name=value") {
		fmt.Fprint(view.Plain(cmd.OutOrStdout()), "\n", describeOrchestration(cmd))
	}
}

// describeOrchestration lists the parameters of the orchestration that was named, or else the built-in ones.
func describeOrchestration(cmd *cobra.Command) string {
	var rows [][2]string
	if args := cmd.Flags().Args(); len(args) > 0 {
		orchestration, err := compile.Load(args[0], orch.Files, nil, states.Catalog(nil))
		if err != nil {
			return fmt.Sprintf("The parameters of %s cannot be listed; `orchd validate` says why.\n", args[0])
		}
		for _, param := range orchestration.Params() {
			rows = append(rows, describeParam(param))
		}
		return "Parameters of " + orchestration.Name() + ":\n" + view.Definitions(rows, helpWidth)
	}
	for _, b := range runner.Builtins() {
		rows = append(rows, [2]string{b.Name, b.Description})
	}
	return "Built-in orchestrations (`" + cmd.CommandPath() + " NAME --help` lists the parameters):\n" + view.Definitions(rows, helpWidth)
}

func describeParam(param compile.Param) [2]string {
	term, text := param.Name+"="+strings.ToUpper(param.Type), param.Description
	if param.Enum != nil {
		term = param.Name + "=" + strings.Join(param.Enum, "|")
	}
	switch {
	case param.Required:
		text += " (required)"
	case param.Default != "":
		text += " (default " + param.Default + ")"
	}
	return [2]string{term, text}
}
