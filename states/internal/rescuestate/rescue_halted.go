package rescuestate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/states/internal/kit"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

func rescueHaltedKind(s *site.Site) kit.Kind {
	return onHost("rescue.halted", "Stops the kubelet, and ends the control plane's processes. A member that runs on deleted files first gives a snapshot.",
		func() state.State { return &halted{step{s, triage.Halt, "stop the kubelet and the control plane"}} })
}

type halted struct{ step }

func (h *halted) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	if _, err := os.Stat(h.snapshotOf(call, call.Host)); err != nil && call.Host.Facts[triage.OpenOnlyFact] != "" {
		if _, err := h.run(ctx, call, "halt", nil, ""); err != nil {
			return state.Outcome{}, err
		}
		// One that is only replaced has nothing that the others lack.
		if err := h.saveSnapshot(ctx, call); err != nil && !gets(call.Host, triage.Replace) {
			return state.Outcome{}, fmt.Errorf("etcd is left running, since its data is only in its open files, and it gives no snapshot: %w", err)
		}
	}
	if call.Host.Facts[triage.CorruptFact] != "" {
		if err := h.runInData(ctx, call, `[ ! -d "$ORCHD_DATA/member" ] || mark "$ORCHD_DATA/member/condemned"`, ""); err != nil {
			return state.Outcome{}, err
		}
	}
	_, err := h.run(ctx, call, "halt etcd", nil, "")
	return changed("stopped", err)
}

func (s step) snapshotOf(call *state.Call, h *state.Host) string {
	return filepath.Join(s.site.StateDir(), "snapshots", "etcd-rescued-"+call.Run.ID+"-"+filepath.Base(h.Name)+".db")
}

func (h *halted) saveSnapshot(ctx context.Context, call *state.Call) error {
	path := h.snapshotOf(call, call.Host)
	access, err := triage.Reach(ctx, h.site, call.Host)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	return access.Cluster().Talk(ctx, func(line etcd.Line) error {
		stream, err := line.Snapshot(ctx)
		if err != nil {
			return err
		}
		defer func() { _ = stream.Close() }()
		if _, err := io.Copy(file, stream); err != nil {
			return err
		}
		return file.CloseAtomicallyReplace()
	})
}
