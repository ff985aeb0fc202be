package site

import (
	"net/url"
	"path/filepath"

	"orchd/engine/state"
)

// GuardKeys is for a run that is taken up again: any machine may by now answer for a host that it recreates.
func (s *Site) GuardKeys(run *state.Run) {
	for _, h := range hostsWith(run, state.Recreates) {
		s.SSH(h).RefuseNewKeys()
	}
}

// ReceiptDir is the folder on the admin node for what local scripts leave.
func (s *Site) ReceiptDir() string { return filepath.Join(s.StateDir(), "receipts") }

// HostKeyFile is where, in that folder, a local script may write the new host keys of call.Host.
// The name does not begin with the run's ID, so the file outlives the receipts of a run that fails.
func HostKeyFile(receiptDir string, call *state.Call) string {
	return filepath.Join(receiptDir, "host-key-"+call.Run.ID+"-"+url.PathEscape(call.Host.Name))
}
