package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"orchd/engine/compile"
	"orchd/engine/diag"
	"orchd/engine/journal"
	"orchd/engine/pillar"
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
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit %d", int(c)) }

// An exitError is an error with its exit code. Any other error is bad usage or input,
// so whatever can fail after a change has begun must return one of these.
type exitError struct {
	code exitCode
	error
}

func (e exitError) Unwrap() error { return e.error }

func withCode(code exitCode, err error) error {
	if err == nil {
		return nil
	}
	return exitError{code, err}
}

func codeOf(err error) exitCode {
	if err == nil {
		return exitOK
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
	case journal.Interrupted:
		return exitInterrupted
	}
	return exitFailed
}

// result names an exit in run.finished, where there was no run to give a result of its own.
func (c exitCode) result() journal.Result {
	return map[exitCode]journal.Result{
		exitOK: journal.OK, exitFailed: journal.Failed, exitBadInput: "invalid", exitRefused: journal.Refused,
		exitBusy: "busy", exitPartial: journal.Partial, exitInterrupted: journal.Interrupted,
	}[c]
}

func isSilent(err error) bool {
	_, silent := errors.AsType[exitCode](err)
	return silent
}

func (a *app) exit(err error) int {
	if err != nil && !isSilent(err) {
		fmt.Fprint(a.stderr, a.masker.Mask(a.explain(err)))
	}
	return int(codeOf(err))
}

func (a *app) explain(err error) string {
	faults, ok := errors.AsType[diag.List](err)
	if !ok {
		return fmt.Sprintf("orchd: %s\n", strings.TrimSpace(err.Error()))
	}
	var text strings.Builder
	read := compile.Snippets(orch.Files)
	faults.Render(&text, func(file string) []byte {
		if a.anyFileMayHoldSecrets || slices.Contains(a.secretFiles, absolute(file)) {
			return pillar.MaskSource(read(file), a.secretKeys)
		}
		return read(file)
	})
	return text.String()
}
