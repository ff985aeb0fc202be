package runner

import (
	"context"
	"errors"
	"slices"
	"strings"

	"orchd/engine/compile"
	"orchd/engine/diag"
	"orchd/engine/journal"
	"orchd/engine/pillar"
	"orchd/orch"
)

// A Kind says what sort of error ended a call. A front end maps it to an exit code or a status.
type Kind int

// The kinds.
const (
	// Invalid is bad usage or input. Nothing was changed.
	Invalid Kind = iota
	// Failed is any error after a change may have begun.
	Failed
	// Refused says that the cluster or this machine is not fit for the call. Nothing was changed.
	Refused
	// Busy says that another run is in the way.
	Busy
	// Interrupted says that the call's context ended.
	Interrupted
)

// Result names the kind where there is no run to give a result of its own.
func (k Kind) Result() journal.Result {
	return [...]journal.Result{Invalid: "invalid", Failed: journal.Failed, Refused: journal.Refused, Busy: "busy", Interrupted: journal.Interrupted}[k]
}

// An Error is how a call fails. It does not wrap its cause, whose text may hold secrets.
type Error struct {
	Kind    Kind
	Message string
	// Annotated has the faults in the user's files, each with its source line. It is empty for other errors.
	Annotated string
}

func (e *Error) Error() string { return e.Message }

// A kindError gives a cause its kind. An error without one is Invalid,
// so whatever can fail after a change has begun must go through withKind.
type kindError struct {
	kind Kind
	error
}

func (e kindError) Unwrap() error { return e.error }

func withKind(kind Kind, err error) error {
	if err == nil {
		return nil
	}
	return kindError{kind, err}
}

func kindOf(err error) Kind {
	known, _ := errors.AsType[kindError](err)
	return known.kind
}

// publicError turns err into a masked *Error.
func (w *workspace) publicError(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case w.overtaken != nil: // Whatever else went wrong follows from that.
		err = withKind(Failed, w.explainOvertaken())
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return &Error{Kind: Interrupted, Message: "interrupted"}
	}
	var annotated strings.Builder
	if faults, ok := errors.AsType[diag.List](err); ok {
		faults.Render(&annotated, w.maskedSource)
	}
	return &Error{Kind: kindOf(err), Message: w.masker.Mask(err.Error()), Annotated: w.masker.Mask(annotated.String())}
}

// maskedSource reads a file for a snippet. Without a config, any file may hold secrets.
func (w *workspace) maskedSource(file string) []byte {
	text := compile.Snippets(orch.Files)(file)
	if w.config == nil {
		return pillar.MaskSource(text, nil)
	}
	options := w.config.PillarOptions()
	if path := absolute(file); path == absolute(w.config.File) || slices.Contains(options.Files, path) {
		return pillar.MaskSource(text, options.Secrets)
	}
	return text
}
