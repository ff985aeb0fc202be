package ssh

import (
	"context"

	"orchd/modules/ssh/internal/hostkeys"
)

// ReplaceKeys puts new keys in the place of the host's own in known_hosts, and returns that file's path.
// The text has a key a line, as in a .pub file or from ssh-keyscan. If it has none, nothing changes and the path is empty.
func (h *Host) ReplaceKeys(ctx context.Context, text string) (path string, err error) {
	keys, err := hostkeys.ParseKeys(text)
	if err != nil || len(keys) == 0 {
		return "", err
	}
	d, err := h.newDialer(ctx)
	if err != nil {
		return "", err
	}
	host := d.knownAs()
	return host.RecordIn, h.pool.hostKeys.Replace(host, keys)
}

// RefuseNewKeys turns StrictHostKeyChecking accept-new off for the host, though not for its jump hosts.
func (h *Host) RefuseNewKeys() { h.refuseNewKeys.Store(true) }

// KeyOnRecord is false where known_hosts has neither a key nor an authority that could be the host's, as when it is /dev/null.
func (h *Host) KeyOnRecord(ctx context.Context) (bool, error) {
	d, err := h.newDialer(ctx)
	if err != nil {
		return false, err
	}
	types, certified, err := d.expectedKeys(ctx)
	return certified || len(types) > 0, err
}
