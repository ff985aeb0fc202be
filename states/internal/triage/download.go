package triage

import (
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"orchd/modules/host"
	"orchd/modules/ssh"
	"orchd/states/internal/etcddata"
)

// Recover copies a member's folder from its host, and makes the database at that path from it.
func Recover(ctx context.Context, r host.Runner, folder, database, prefix string) (*etcddata.Contents, error) {
	copied := database + ".member"
	defer os.RemoveAll(copied)
	// The database first: the log must reach at least as far.
	const list = `cd "$ORCHD_FOLDER" 2>/dev/null || exit 0; for file in snap/db wal/*.wal; do [ ! -f "$file" ] || stat -c '%s %n' "$file"; done`
	listing, err := host.Execute(ctx, r, ssh.Command{Script: list, Env: map[string]string{"ORCHD_FOLDER": folder}})
	if err != nil {
		return nil, err
	}
	for _, sub := range []string{"snap", "wal"} {
		if err := os.MkdirAll(filepath.Join(copied, sub), 0o700); err != nil {
			return nil, err
		}
	}
	for line := range strings.Lines(listing) {
		var size int64
		var name string
		if _, err := fmt.Sscan(line, &size, &name); err != nil || !filepath.IsLocal(name) {
			return nil, fmt.Errorf("cannot list %s: %q", folder, line)
		}
		if err := download(ctx, r, path.Join(folder, name), size, filepath.Join(copied, name)); err != nil {
			return nil, fmt.Errorf("copying %s: %w", path.Join(folder, name), err)
		}
	}
	return etcddata.Recover(copied, database, prefix)
}

// download goes piece by piece, since a command's output is held in memory. gzip has a checksum of each.
func download(ctx context.Context, r host.Runner, from string, size int64, to string) error {
	const mebibytes = 16
	const script = `dd if="$ORCHD_FILE" bs=1048576 skip="$ORCHD_SKIP" count="$ORCHD_COUNT" 2>/dev/null | gzip -1 | base64 -w 0`
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	defer file.Close()
	for skip := int64(0); skip<<20 < size; skip += mebibytes {
		env := map[string]string{"ORCHD_FILE": from, "ORCHD_SKIP": strconv.FormatInt(skip, 10), "ORCHD_COUNT": strconv.Itoa(mebibytes)}
		result, err := r.Run(ctx, ssh.Command{Script: script, Env: env, OutputLimit: 2 * mebibytes << 20})
		if err != nil {
			return err
		}
		piece, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(result.Stdout)))
		if err != nil {
			return fmt.Errorf("%w: %s", err, result.Stderr)
		}
		n, err := io.Copy(file, io.LimitReader(piece, mebibytes<<20+1))
		if err != nil {
			return err
		}
		if n < min(mebibytes<<20, size-skip<<20) {
			return io.ErrUnexpectedEOF
		}
	}
	return file.Close()
}
