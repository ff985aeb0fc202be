package rescuestate

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"orchd/engine/state"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/backupstate"
	"orchd/states/internal/settings"
)

// lines is what place in host.sh reads.
func lines(files backupstate.Files) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&text, "%o %s :%s\n", files[name].Mode, base64.StdEncoding.EncodeToString([]byte(name)), base64.StdEncoding.EncodeToString(files[name].Content))
	}
	return text.String()
}

func manifestLine(pod string, manifest []byte) string {
	return lines(backupstate.Files{layout.Manifest(pod): {Mode: 0o600, Content: manifest}})
}

// asJoiner keeps a member without data from founding an empty cluster of its own. peers may be empty, to leave them as they are.
func asJoiner(manifest []byte, peers string) ([]byte, error) {
	flags := map[string]string{"initial-cluster-state": "existing"}
	if peers != "" {
		flags["initial-cluster"] = peers
	}
	return settings.WithFlags(layout.Etcd, manifest, flags)
}

// upload goes piece by piece, and leaves out the zeros that make up most of a log.
func (s step) upload(ctx context.Context, call *state.Call, from, to string) error {
	const mebibytes = 4
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	hash, piece, size := sha256.New(), make([]byte, mebibytes<<20), 0
	for {
		n, err := io.ReadFull(io.TeeReader(file, hash), piece)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if bytes.Count(piece[:n], []byte{0}) < n {
			const write = `umask 077; base64 -d | gzip -d | dd of="$ORCHD_FILE" bs=1048576 seek="$ORCHD_SEEK" conv=notrunc`
			if _, err := s.run(ctx, call, write, env{"ORCHD_FILE": to, "ORCHD_SEEK": strconv.Itoa(size >> 20)}, packed(piece[:n])); err != nil {
				return err
			}
		}
		size += n
	}
	const finish = `truncate -s "$ORCHD_SIZE" "$ORCHD_FILE" && sync "$ORCHD_FILE" && sha256sum <"$ORCHD_FILE"`
	sum, err := s.run(ctx, call, finish, env{"ORCHD_FILE": to, "ORCHD_SIZE": strconv.Itoa(size)}, "")
	if err == nil && !strings.HasPrefix(sum, fmt.Sprintf("%x", hash.Sum(nil))) {
		err = fmt.Errorf("%s has arrived damaged", to)
	}
	return err
}

func packed(data []byte) string {
	var zipped bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&zipped, gzip.BestSpeed) // only a bad level fails
	_, _ = writer.Write(data)                                 // a buffer takes all
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(zipped.Bytes())
}
