package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
	"orchd/engine/compile"
	"orchd/orch"
	"orchd/states"
)

// words lists what may be typed at some place. A failure is an empty list: a shell has nowhere to show it.
type words func() []cobra.Completion

func (w words) only(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return w(), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func (w words) first(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return cobra.NoFileCompletions(cmd, args, typed)
	}
	return w.only(cmd, args, typed)
}

func fixed(list ...string) words { return func() []cobra.Completion { return list } }

// addCompletions goes by the placeholder in each command's usage line, and by the names of its flags.
func (a *app) addCompletions(cmd *cobra.Command) {
	byPlaceholder := map[string]cobra.CompletionFunc{
		"FILE": a.completeRun, "FILE...": completeOrchestration, "NAME": words(builtinWords).first,
		"HOST": a.completeHost, "TARGET": words(a.hostWords).first, "RUN": words(a.runWords).first, "KEY.PATH": a.completePillarKey,
	}
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	if usage := strings.Fields(cmd.Use); len(usage) > 1 {
		cmd.ValidArgsFunction = byPlaceholder[strings.Trim(usage[1], "[]")]
	}
	for flag, list := range map[string]words{
		"group": a.groupWords, "limit": a.hostWords, "via": a.hostWords, "replacement": func() []string { return append(a.hostWords(), "none") },
		"output": fixed("text", "json"), "graph": fixed("dot", "mermaid"),
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, list.only) // fails where the command lacks the flag, or inherits it
	}
	for _, sub := range cmd.Commands() {
		a.addCompletions(sub)
	}
}

func builtinWords() (list []cobra.Completion) {
	for _, b := range runner.Builtins() {
		list = append(list, cobra.CompletionWithDesc(b.Name, b.Description))
	}
	return list
}

// completeOrchestration leaves it to the shell to offer files, once no built-in name fits.
func completeOrchestration(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return slices.DeleteFunc(builtinWords(), func(word string) bool { return !strings.HasPrefix(word, typed) }), cobra.ShellCompDirectiveDefault
}

func (a *app) completeRun(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return completeOrchestration(cmd, args, typed)
	}
	return a.completeParam(args[0], args[1:], typed)
}

func (a *app) completeHost(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) == 0 || cmd.Name() != "remove" {
		return words(a.hostWords).first(cmd, args, typed)
	}
	file := "removal"
	if cmd.Flags().Changed("force") {
		file = "force-removal"
	}
	return a.completeParam(file, append(args, "target="), typed)
}

// completeParam offers the parameters that are not given yet, and after the = their values.
func (a *app) completeParam(file string, given []string, typed string) (list []cobra.Completion, _ cobra.ShellCompDirective) {
	orchestration, err := compile.Load(file, orch.Files, nil, states.Catalog(nil))
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	for _, param := range orchestration.Params() {
		prefix := param.Name + "="
		if strings.HasPrefix(typed, prefix) {
			for _, value := range a.valueWords(param) {
				list = append(list, prefix+value)
			}
			return list, cobra.ShellCompDirectiveNoFileComp
		}
		if !slices.ContainsFunc(given, func(arg string) bool { return strings.HasPrefix(arg, prefix) }) {
			list = append(list, cobra.CompletionWithDesc(prefix, param.Description))
		}
	}
	return list, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func (a *app) valueWords(param compile.Param) []cobra.Completion {
	switch param.Type {
	case "bool":
		return []string{"true", "false"}
	case "host":
		return a.hostWords()
	}
	return param.Enum
}

func (a *app) completePillarKey(_ *cobra.Command, args []string, typed string) (list []cobra.Completion, _ cobra.ShellCompDirective) {
	node, parent := a.offlinePillar(), typed[:strings.LastIndex(typed, ".")+1]
	for key := range strings.FieldsFuncSeq(parent, func(r rune) bool { return r == '.' }) {
		node = node.Get(key)
	}
	if node != nil && len(args) == 0 {
		for _, key := range node.Keys() {
			list = append(list, parent+key)
		}
	}
	return list, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
