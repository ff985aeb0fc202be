// Package problem gives errors the HTTP status that they stand for, in the form of RFC 9457.
package problem

import (
	"errors"
	"fmt"
	"net/http"

	"orchd/cmd/orchd/internal/runner"
)

// A Problem is an error as a client sees it.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func (p *Problem) Error() string { return p.Detail }

// New returns a Problem.
func New(status int, format string, args ...any) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

var statuses = map[runner.Kind]int{
	runner.Invalid: http.StatusBadRequest, runner.Refused: http.StatusConflict, runner.Busy: http.StatusConflict,
	runner.Failed: http.StatusInternalServerError, runner.Interrupted: http.StatusServiceUnavailable,
}

// Of returns the Problem that err stands for. An error without a status is the server's own fault.
func Of(err error) *Problem {
	if known, ok := errors.AsType[*Problem](err); ok {
		return known
	}
	if failure, ok := errors.AsType[*runner.Error](err); ok {
		return New(statuses[failure.Kind], "%s", failure.Message)
	}
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return New(http.StatusRequestEntityTooLarge, "the body is larger than %d KiB", large.Limit>>10)
	}
	return New(http.StatusInternalServerError, "%v", err)
}
