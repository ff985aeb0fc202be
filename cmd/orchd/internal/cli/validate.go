package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/compile"
	"orchd/engine/diag"
	"orchd/orch"
	"orchd/states"
)

func (a *app) validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "validate FILE...",
		Short:   "Check orchestration files, without a config or a network",
		Example: "  orchd validate orch/*.yaml",
		Args:    needsOrchestration,
		RunE:    func(_ *cobra.Command, files []string) error { return a.validate(files) },
	}
}

func (a *app) validate(files []string) error {
	catalog := states.Catalog(nil)
	var all diag.List
	for _, file := range files {
		_, err := compile.Load(file, orch.Files, nil, catalog)
		faults, positioned := errors.AsType[diag.List](err)
		switch {
		case positioned:
			all.Append(faults)
		case err != nil:
			all.Add(diag.Pos{File: file}, "%v", err)
		case a.output == textOutput:
			fmt.Fprintf(a.stdout, "%s is valid.\n", file)
		}
	}
	if a.output == jsonOutput {
		if err := view.WriteJSON(a.stdout, view.NewValidation(all)); err != nil {
			return asFailure(err)
		}
	}
	return all.Err()
}
