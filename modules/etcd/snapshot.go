package etcd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"orchd/modules/etcd/hedge"
)

// stallTimeout bounds the silence within a snapshot, whose whole length depends on the database.
const stallTimeout = 30 * time.Second

// SaveSnapshot writes a snapshot to path, with mode 0600, and returns its size. It comes from
// a member that has just proved to be current. The file appears only once its checksum is verified;
// until then it lies beside path, under a name that begins with a dot and path's own.
func (c *Cluster) SaveSnapshot(ctx context.Context, roster Roster, path string) (int64, error) {
	s, err := hedge.First(ctx, roster.Voters(), c.openCurrent, (*session).close)
	if err != nil {
		return 0, fmt.Errorf("no etcd member can give a current snapshot: %w", err)
	}
	defer s.close()

	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Cleanup() }()
	size, err := s.download(ctx, file)
	if err == nil {
		err = verifySnapshot(file, size)
	}
	if err != nil {
		return 0, fmt.Errorf("snapshot of etcd member %s: %w", s.member, err)
	}
	return size, file.CloseAtomicallyReplace()
}

func (c *Cluster) openCurrent(ctx context.Context, member Member) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	s, err := c.openMember(ctx, member)
	if err != nil {
		return nil, fmt.Errorf("member %s: %w", member, err)
	}
	if err = s.read(ctx); err == nil {
		err = s.checkNotCorrupt(ctx)
	}
	if err != nil {
		s.close()
		return nil, fmt.Errorf("member %s: %w", member, err)
	}
	return s, nil
}

func (s *session) download(ctx context.Context, to io.Writer) (int64, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("nothing arrived for %s", stallTimeout)) })
	defer watchdog.Stop()

	stream, err := s.Snapshot(ctx)
	if err != nil {
		return 0, plainly(err)
	}
	defer func() { _ = stream.Close() }()
	size, err := io.Copy(io.MultiWriter(to, resetter{watchdog}), stream)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return size, plainly(err)
}

// A resetter puts off a timer with each write.
type resetter struct{ timer *time.Timer }

func (r resetter) Write(p []byte) (int, error) {
	r.timer.Reset(stallTimeout)
	return len(p), nil
}

// verifySnapshot checks the SHA-256 that etcd appends to the database.
func verifySnapshot(file io.ReaderAt, size int64) error {
	database := size - sha256.Size
	if database <= 0 {
		return fmt.Errorf("it is cut short at %d bytes", size)
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, database)); err != nil {
		return err
	}
	want := make([]byte, sha256.Size)
	if _, err := file.ReadAt(want, database); err != nil {
		return err
	}
	if !bytes.Equal(hash.Sum(nil), want) {
		return errors.New("its checksum does not match")
	}
	return nil
}
