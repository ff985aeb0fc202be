package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"
)

const (
	receiptPrefix = "receipt."
	killTimeout   = 5 * time.Second
	// sweepEvery is how many commands without a receipt share the fork that removes their files.
	sweepEvery = 64

	firstReconnect = 100 * time.Millisecond
	maxReconnect   = 2 * time.Second
	// maxSilence ends the wait for a host that died under a script without a timeout.
	maxSilence = 20 * time.Minute
)

// An execution is one call of Run.
type execution struct {
	Command
	host *Host
	// job is the stem of the script's files on the host; it is empty until something was sent.
	job string
}

// Run runs the command as root (or as the user, without sudo). A non-zero status is not an error.
// When ctx ends, the script is killed with its children. With a Receipt, Run outlasts a lost
// connection: it dials again until ctx ends or the host has been silent for maxSilence.
func (h *Host) Run(ctx context.Context, cmd Command) (Result, error) {
	if err := cmd.validate(); err != nil {
		return Result{}, err
	}
	cmd.OutputLimit = cmp.Or(cmd.OutputLimit, DefaultOutputLimit)
	e := &execution{Command: cmd, host: h}
	result, err := e.persist(ctx, e.try)
	switch {
	case err == nil || errors.Is(err, ErrReceiptLost) || errors.Is(err, ErrFenced) || e.job == "" && !e.MayHaveStarted:
		return result, err
	case ctx.Err() != nil:
		return e.kill(ctx)
	case errors.Is(err, ErrUnreachable):
		return result, h.fail(ErrConnectionLost, opaque(err))
	case errors.Is(err, ErrLogin) || errors.Is(err, ErrHostKey):
		return result, fmt.Errorf("%w while the script may be running: %w", ErrConnectionLost, err)
	}
	return result, err
}

func (e *execution) persist(ctx context.Context, try func(context.Context) (Result, error)) (Result, error) {
	var heard time.Time
	for delay := firstReconnect; ; delay = min(2*delay, maxReconnect) {
		result, err := try(ctx)
		if heard.IsZero() || !errors.Is(err, ErrUnreachable) {
			heard = time.Now()
		}
		if !e.worthRetrying(err) || time.Since(heard) > maxSilence || !pause(ctx, delay) {
			return result, err
		}
		if e.Waiting != nil {
			e.Waiting("the host to answer again; its script may still be running")
		}
	}
}

func (e *execution) worthRetrying(err error) bool {
	return e.Receipt != "" && e.MayHaveStarted && e.host.pool.ctx.Err() == nil &&
		(errors.Is(err, ErrConnectionLost) || errors.Is(err, ErrUnreachable))
}

func (e *execution) try(ctx context.Context) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, e.host.fail(ErrUnreachable, err)
	}
	open := e.host.shell
	if e.Receipt == "" {
		open = e.host.anyShell // Only a receipt needs the boot ID first.
	}
	s, err := open(ctx)
	if err != nil {
		return Result{}, err
	}
	defer s.release()
	// The absence of a receipt proves that the script never started only within the same boot.
	sameBoot := e.BootID != "" && e.BootID == s.bootID
	mayStart := e.Receipt == "" || !e.MayHaveStarted || sameBoot
	if e.Receipt == "" {
		s.jobs++
		e.job = fmt.Sprintf("%s.job.%d", s.id, s.jobs)
		defer s.forget(e.job)
	} else {
		e.job = receiptPrefix + e.Receipt
		if !e.MayHaveStarted {
			e.MayHaveStarted, e.BootID = true, s.bootID
		}
	}
	args := slices.Concat([]string{e.job, strconv.Itoa(e.OutputLimit), strconv.FormatBool(mayStart)}, encode(e.file()), encode(e.Stdin))
	fields, err := s.call(ctx, request{"orchd_run", args, 4, e.OutputLimit})
	if errors.Is(err, ErrLogin) {
		e.job = "" // An unfit host runs nothing.
	}
	if err != nil {
		return Result{}, err
	}
	result, err := e.collect(ctx, s, fields[1], fields[2], fields[3] != "")
	if err != nil {
		return Result{}, err
	}
	if result.Status, err = strconv.Atoi(fields[0]); err != nil {
		return result, e.explainNoStatus(fields[0], mayStart)
	}
	return result, nil
}

func (e *execution) explainNoStatus(word string, sameBoot bool) error {
	switch {
	case word == "unwritable":
		return fmt.Errorf("%s: the script did not run: it could not be stored; is /run (or /tmp, without sudo) full?", e.host.query.Name)
	case sameBoot:
		return e.host.fail(ErrReceiptLost, errors.New("the script has gone without leaving a status"))
	}
	return e.host.fail(ErrReceiptLost, errors.New("the host may have rebooted since the script was started"))
}

// forget clears away a job that has no receipt.
func (s *shell) forget(job string) {
	if s.broken {
		return
	}
	text := statement("orchd_forget", job)
	if s.jobs%sweepEvery == 0 {
		text = statement("orchd_sweep")
	}
	_, err := io.WriteString(s.stdin, text)
	s.broken = err != nil
}

// kill ends the script after ctx has ended, and returns what it had printed.
func (e *execution) kill(ctx context.Context) (Result, error) {
	cause := ctx.Err()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), killTimeout)
	defer cancel()
	if e.Receipt != "" {
		e.job = receiptPrefix + e.Receipt
	}
	var fields []string
	s, err := e.host.anyShell(ctx)
	if err == nil {
		defer s.release()
		fields, err = s.call(ctx, request{"orchd_kill", []string{e.job, strconv.Itoa(e.OutputLimit)}, 3, e.OutputLimit})
	}
	if err != nil {
		return Result{}, e.host.fail(ErrConnectionLost, fmt.Errorf("%w, and the script may still be running: %w", cause, opaque(err)))
	}
	result, _ := e.collect(ctx, s, fields[0], fields[1], fields[2] != "") // The cause matters more than missing output.
	return result, fmt.Errorf("%s: the script was killed: %w", e.host.query.Name, cause)
}
