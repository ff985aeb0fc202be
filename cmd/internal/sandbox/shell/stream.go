package shell

import (
	"bytes"
	"context"
	"io"
	"maps"
	"sync"
	"sync/atomic"
	"syscall"
)

const pipeCapacity = 64 << 10

// A stream is an open file description, shared by the descriptors that were duplicated from it.
type stream struct {
	read, write func(context.Context, []byte) (int, error)
	close       func()
	holders     atomic.Int32
}

func newStream(r io.Reader, w io.Writer, onClose func()) *stream {
	s := &stream{close: onClose}
	if r != nil {
		s.read = func(_ context.Context, buf []byte) (int, error) { return r.Read(buf) }
	}
	if w != nil {
		var mu sync.Mutex
		s.write = func(_ context.Context, data []byte) (int, error) {
			mu.Lock()
			defer mu.Unlock()
			return w.Write(data)
		}
	}
	return s.hold()
}

func (s *stream) hold() *stream {
	if s != nil {
		s.holders.Add(1)
	}
	return s
}

func (s *stream) release() {
	if s != nil && s.holders.Add(-1) == 0 && s.close != nil {
		s.close()
	}
}

// A boundStream is a stream whose calls end with a context.
type boundStream struct {
	ctx context.Context
	*stream
}

func (b boundStream) Read(buf []byte) (int, error) {
	if b.stream == nil || b.read == nil || b.ctx.Err() != nil {
		return 0, syscall.EBADF
	}
	return b.read(b.ctx, buf)
}

func (b boundStream) Write(data []byte) (int, error) {
	if b.stream == nil || b.write == nil || b.ctx.Err() != nil {
		return 0, syscall.EBADF
	}
	return b.write(b.ctx, data)
}

// WriteTo spares io.Copy its large buffer, since most streams are short.
func (b boundStream) WriteTo(w io.Writer) (int64, error) {
	return io.CopyBuffer(w, struct{ io.Reader }{b}, make([]byte, 1024))
}

// descriptors is a process's table of open streams.
type descriptors map[int]*stream

func (d descriptors) clone() descriptors {
	for _, s := range d {
		s.hold()
	}
	return maps.Clone(d)
}

// set takes over the caller's hold on s.
func (d descriptors) set(fd int, s *stream) {
	d[fd].release()
	d[fd] = s
}

func (d descriptors) release() {
	for _, s := range d {
		s.release()
	}
	clear(d)
}

type pipe struct {
	mu       sync.Mutex
	changed  sync.Cond
	buffer   bytes.Buffer
	noReader bool
	noWriter bool
}

func newPipe() (reader, writer *stream) {
	p := &pipe{}
	p.changed.L = &p.mu
	reader = &stream{read: p.read, close: func() { p.update(func() { p.noReader = true }) }}
	writer = &stream{write: p.write, close: func() { p.update(func() { p.noWriter = true }) }}
	return reader.hold(), writer.hold()
}

func (p *pipe) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

// await is called with the lock held.
func (p *pipe) await(ctx context.Context, ready func() bool) error {
	if ready() {
		return nil
	}
	defer context.AfterFunc(ctx, func() { p.update(func() {}) })()
	for !ready() && ctx.Err() == nil {
		p.changed.Wait()
	}
	return ctx.Err()
}

func (p *pipe) read(ctx context.Context, buf []byte) (n int, err error) {
	p.update(func() {
		if err = p.await(ctx, func() bool { return p.buffer.Len() > 0 || p.noWriter }); err == nil {
			n, err = p.buffer.Read(buf)
		}
	})
	return n, err
}

func (p *pipe) write(ctx context.Context, data []byte) (n int, err error) {
	p.update(func() {
		err = p.await(ctx, func() bool { return p.buffer.Len() < pipeCapacity || p.noReader })
		if err == nil && p.noReader {
			err = syscall.EPIPE
		}
		if err == nil {
			n, err = p.buffer.Write(data)
		}
	})
	return n, err
}

// readLine reads up to and including a newline, and no further, so that the next reader misses nothing.
func readLine(r io.Reader) (string, error) {
	var line []byte
	var next [1]byte
	for next[0] != '\n' {
		if _, err := io.ReadFull(r, next[:]); err != nil {
			return string(line), err
		}
		line = append(line, next[0])
	}
	return string(line), nil
}
