package ssh

import (
	"context"
	"fmt"
	"strings"
)

// Running returns a receipt that begins with prefix and whose script is still running, or "".
func (h *Host) Running(ctx context.Context, prefix string) (receipt string, err error) {
	job, err := h.onReceipt(ctx, "orchd_running", prefix, 1)
	return strings.TrimPrefix(job, receiptPrefix), err
}

// Kill ends the script of a receipt, with its children.
func (h *Host) Kill(ctx context.Context, receipt string) error {
	const outputLimit = "0"
	_, err := h.onReceipt(ctx, "orchd_kill", receipt, 3, outputLimit)
	return err
}

// DiscardReceipts removes the receipts whose names begin with prefix.
func (h *Host) DiscardReceipts(ctx context.Context, prefix string) error {
	problem, err := h.onReceipt(ctx, "orchd_discard", prefix, 1)
	if problem != "" {
		return fmt.Errorf("%s: discard receipts: %s", h.query.Name, problem)
	}
	return err
}

// onReceipt calls a function of the remote shell that replies with so many fields, and returns the first.
func (h *Host) onReceipt(ctx context.Context, function, receipt string, fields int, more ...string) (string, error) {
	if err := validateReceipt(receipt); err != nil {
		return "", err
	}
	s, err := h.shell(ctx)
	if err != nil {
		return "", err
	}
	defer s.release()
	reply, err := s.call(ctx, request{function, append([]string{receiptPrefix + receipt}, more...), fields, 0})
	if err != nil {
		return "", err
	}
	return reply[0], nil
}
