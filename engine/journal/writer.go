package journal

import (
	"fmt"
	"io"
	"os"
	"time"
)

// A File is where a Writer appends.
type File interface {
	io.WriteCloser
	Sync() error
}

// A Writer appends records. After one failure it refuses all else, since the file may end in half a line.
type Writer struct {
	file File
	seq  int
	buf  []byte
	err  error
}

// NewWriter continues a journal that holds seq whole records and nothing after them.
func NewWriter(file File, seq int) *Writer { return &Writer{file: file, seq: seq} }

// Read returns the records of the journal at path, as Parse does. It may be live.
func Read(path string) ([]Record, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	records, _, err := Parse(data)
	if err != nil {
		return records, fmt.Errorf("journal %s: %w", path, err)
	}
	return records, nil
}

// Open opens the journal at path for appending, less any torn last line, and returns what it holds.
// It creates a missing one.
func Open(path string) (*Writer, []Record, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, nil, err
	}
	records, err := dropTornLine(file)
	if err != nil {
		file.Close()
		return nil, nil, fmt.Errorf("journal %s: %w", path, err)
	}
	return NewWriter(file, len(records)), records, nil
}

func dropTornLine(file *os.File) ([]Record, error) {
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	records, size, err := Parse(data)
	if err != nil {
		return nil, err
	}
	return records, file.Truncate(int64(size))
}

// Append numbers and dates the records in place, and writes them at once.
// Readers see them immediately; they survive a power loss only after Sync.
func (w *Writer) Append(now time.Time, records []Record) error {
	if w.err != nil || len(records) == 0 {
		return w.err
	}
	w.buf = w.buf[:0]
	for i := range records {
		w.seq++
		records[i].Seq, records[i].Time = w.seq, now.UTC()
		if w.buf, w.err = encode(w.buf, &records[i]); w.err != nil {
			return w.err
		}
	}
	_, w.err = w.file.Write(w.buf)
	return w.err
}

// Sync returns once all that was appended is on disk.
func (w *Writer) Sync() error {
	if w.err == nil {
		w.err = w.file.Sync()
	}
	return w.err
}

// Close closes the file without syncing it.
func (w *Writer) Close() error { return w.file.Close() }
