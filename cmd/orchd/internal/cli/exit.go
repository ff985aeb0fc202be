package cli

import (
	"errors"
	"fmt"
	"strings"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/compile"
	"orchd/engine/diag"
	"orchd/engine/journal"
	"orchd/orch"
)

// An exitCode is part of the contract with scripts. As an error, it is an exit with nothing more to say.
type exitCode int

const (
	exitOK          exitCode = 0
	exitFailed      exitCode = 1
	exitBadInput    exitCode = 2
	exitRefused     exitCode = 3
	exitBusy        exitCode = 4
	exitPartial     exitCode = 5
	exitPaused      exitCode = 6
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit %d", int(c)) }

// An exitError gives an exit code to an error that is not the runner's. One without is bad usage or input.
type exitError struct {
	code exitCode
	error
}

func (e exitError) Unwrap() error { return e.error }

func asFailure(err error) error {
	if err == nil {
		return nil
	}
	return exitError{exitFailed, err}
}

var exitCodes = map[runner.Kind]exitCode{
	runner.Invalid: exitBadInput, runner.Failed: exitFailed, runner.Refused: exitRefused, runner.Busy: exitBusy, runner.Interrupted: exitInterrupted,
}

func codeOf(err error) exitCode {
	if err == nil {
		return exitOK
	}
	if failure, ok := errors.AsType[*runner.Error](err); ok {
		return exitCodes[failure.Kind]
	}
	if coded, ok := errors.AsType[exitError](err); ok {
		return coded.code
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return code
	}
	return exitBadInput
}

func exitFor(result journal.Result) error {
	switch result {
	case journal.OK, journal.Aborted:
		return nil
	case journal.Refused:
		return exitRefused
	case journal.Partial:
		return exitPartial
	case journal.Paused:
		return exitPaused
	case journal.Interrupted:
		return exitInterrupted
	}
	return exitFailed
}

func isSilent(err error) bool {
	_, silent := errors.AsType[exitCode](err)
	return silent
}

func (a *app) exit(err error) int {
	if err != nil && !isSilent(err) {
		fmt.Fprint(view.Plain(a.stderr), explain(err))
	}
	return int(codeOf(err))
}

func explain(err error) string {
	if failure, ok := errors.AsType[*runner.Error](err); ok && failure.Annotated != "" {
		return failure.Annotated
	}
	faults, ok := errors.AsType[diag.List](err)
	if !ok {
		return fmt.Sprintf("orchd: %s\n", strings.TrimSpace(err.Error()))
	}
	var text strings.Builder
	faults.Render(&text, compile.Snippets(orch.Files))
	return text.String()
}
