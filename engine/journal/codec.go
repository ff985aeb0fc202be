package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"
)

// version is the format of a line. Every earlier one must stay readable.
const version = 1

// ErrNewerFormat says that a later release wrote the journal.
var ErrNewerFormat = errors.New("written by a newer orchd")

// A DamageError says that a line other than a torn last one cannot be trusted.
type DamageError struct {
	Line  int
	Cause error
}

func (e *DamageError) Error() string { return fmt.Sprintf("line %d is damaged: %v", e.Line, e.Cause) }

func (e *DamageError) Unwrap() error { return e.Cause }

type line struct {
	Version int             `json:"v"`
	Sum     uint32          `json:"crc32"`
	Record  json.RawMessage `json:"record"`
}

func encode(buf []byte, record *Record) ([]byte, error) {
	body, err := json.Marshal(record)
	if err != nil {
		return buf, err
	}
	return fmt.Appendf(buf, `{"v":%d,"crc32":%d,"record":%s}`+"\n", version, crc32.ChecksumIEEE(body), body), nil
}

func decode(text []byte, seq int) (Record, error) {
	var (
		envelope line
		record   Record
	)
	if err := json.Unmarshal(text, &envelope); err != nil {
		return record, errors.New("it is not JSON")
	}
	if envelope.Version > version {
		return record, fmt.Errorf("format %d: %w", envelope.Version, ErrNewerFormat)
	}
	if envelope.Version < 1 || crc32.ChecksumIEEE(envelope.Record) != envelope.Sum {
		return record, errors.New("its checksum is wrong")
	}
	if err := json.Unmarshal(envelope.Record, &record); err != nil {
		return record, err
	}
	if record.Seq != seq {
		return record, fmt.Errorf("it holds record %d where %d belongs", record.Seq, seq)
	}
	return record, nil
}

// Parse returns the records in a journal's content and the number of bytes that they fill.
// A last line that lacks its newline was torn by a crash before anything could rest on it, and is
// ignored. Any other bad line is an error, returned along with the records before it.
func Parse(data []byte) (records []Record, size int, err error) { return ParseAfter(data, 0) }

// ParseAfter is Parse for what follows the first so many records.
func ParseAfter(data []byte, before int) (records []Record, size int, err error) {
	for {
		text, _, whole := bytes.Cut(data[size:], []byte{'\n'})
		if !whole {
			return records, size, nil
		}
		record, err := decode(text, before+len(records)+1)
		if errors.Is(err, ErrNewerFormat) {
			return records, size, err
		}
		if err != nil {
			return records, size, &DamageError{Line: before + len(records) + 1, Cause: err}
		}
		records = append(records, record)
		size += len(text) + 1
	}
}

// Extend returns the content of a sound journal with one more record.
func Extend(data []byte, now time.Time, record Record) ([]byte, error) {
	record.Seq, record.Time = bytes.Count(data, []byte{'\n'})+1, now.UTC()
	return encode(slices.Clip(data), &record)
}
