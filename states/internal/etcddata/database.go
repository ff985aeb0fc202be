// Package etcddata works on etcd's files on the admin node, so that a host needs no tool for it.
// It runs no server, and so leaves a database in the version of etcd that wrote it.
package etcddata

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// ErrDamaged marks an error that is the fault of the files, and not of this machine.
var ErrDamaged = errors.New("damaged")

// silent turns what would end the process into a panic, which guarded catches.
var silent = zap.NewNop().WithOptions(zap.WithFatalHook(zapcore.WriteThenPanic))

// guarded is for calls into etcd's libraries, which panic or fault on a damaged file.
func guarded(do func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			if err, _ = cause.(error); err == nil {
				err = fmt.Errorf("%v", cause)
			}
		}
		if _, ofThisMachine := errors.AsType[*os.PathError](err); err != nil && !ofThisMachine {
			err = fmt.Errorf("%w: %w", ErrDamaged, err)
		}
	}()
	return do()
}

// copyDatabase reads every page that is in use. Only the copy is opened for writing,
// since bbolt then checks the pages in a goroutine whose panic nobody could catch.
func copyDatabase(from, to string) error {
	if info, err := os.Stat(from); errors.Is(err, os.ErrNotExist) || err == nil && info.Size() == 0 {
		return errors.New("the database is missing or empty")
	}
	source, err := bolt.Open(from, 0o600, &bolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return fmt.Errorf("the database: %w", err)
	}
	defer source.Close()
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	copied, err := bolt.Open(to, 0o600, &bolt.Options{NoSync: true})
	if err != nil {
		return err
	}
	defer copied.Close()
	const perTransaction = 16 << 20
	if err := bolt.Compact(copied, source, perTransaction); err != nil {
		return fmt.Errorf("the database: %w", err)
	}
	return copied.View(func(tx *bolt.Tx) error {
		if tx.Bucket(schema.Key.Name()) == nil || tx.Bucket(schema.Meta.Name()) == nil {
			return errors.New("the database is none of etcd's")
		}
		return nil
	})
}
