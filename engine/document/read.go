package document

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf16"
	"unicode/utf8"

	"orchd/engine/diag"
)

// MaxSize is the size of the largest document, in bytes.
const MaxSize = 8 << 20

const (
	maxDepth = 100
	// maxExpansion bounds what aliases may add to a document, in values.
	maxExpansion = 1_000_000
	// bytesPerValue makes a long text count as many values.
	bytesPerValue = 64
)

var (
	errTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxSize>>20)
	errTooDeep  = fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)
)

// Load reads and parses a file.
func Load(path string) (*Node, diag.List) {
	data, err := ReadFile(path)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, fault(diag.Pos{File: path}, "", "cannot read the file: %v", err)
	}
	return Parse(path, data)
}

// ReadFile returns the text of a file, normalized.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxSize {
		return nil, &fs.PathError{Op: "read", Path: path, Err: errTooLarge}
	}
	return Normalize(data), nil
}

// Parse reads one YAML or JSON document. An empty one is Null. If there are faults, the node is nil.
func Parse(name string, data []byte) (*Node, diag.List) {
	if len(data) > MaxSize {
		return nil, fault(diag.Pos{File: name}, "", "%v", errTooLarge)
	}
	data = Normalize(data)
	if faults := checkCharacters(name, data); faults != nil {
		return nil, faults
	}
	// The YAML library does not take all of JSON: not "\/", surrogate pairs or every tab.
	if json.Valid(data) {
		return parseJSON(name, data)
	}
	return parseYAML(name, data)
}

func fault(pos diag.Pos, hint, format string, args ...any) diag.List {
	var faults diag.List
	faults.AddHint(pos, hint, format, args...)
	return faults
}

// Normalize returns the text of a file as UTF-8 with LF line ends and no byte-order mark.
func Normalize(data []byte) []byte {
	if order := utf16Order(data); order != nil {
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		data = []byte(string(utf16.Decode(units)))
	}
	data = bytes.TrimLeft(data, "\ufeff")
	if bytes.IndexByte(data, '\r') < 0 {
		return data
	}
	// A file that was converted to CRLF twice ends its lines with CR CR LF.
	for _, lineEnd := range []string{"\r\r\n", "\r\n", "\r"} {
		data = bytes.ReplaceAll(data, []byte(lineEnd), []byte("\n"))
	}
	return data
}

// utf16Order knows UTF-16 by its byte-order mark, or by the zero half of a first ASCII character.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2 || len(data)%2 != 0:
		return nil
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}

func checkCharacters(name string, data []byte) diag.List {
	const hint = "save the file as UTF-8 text"
	for i := 0; i < len(data); {
		r, size := utf8.DecodeRune(data[i:])
		if r == utf8.RuneError && size == 1 {
			return fault(newCursor(name, data).seek(i), hint, "the text is neither UTF-8 nor UTF-16")
		}
		if r < ' ' && r != '\n' && r != '\t' {
			return fault(newCursor(name, data).seek(i), hint, "control character %U in the text", r)
		}
		i += size
	}
	return nil
}

// A cursor turns rising byte offsets into positions.
type cursor struct {
	data   []byte
	offset int
	pos    diag.Pos
}

func newCursor(name string, data []byte) *cursor {
	return &cursor{data: data, pos: diag.Pos{File: name, Line: 1, Column: 1}}
}

func (c *cursor) seek(offset int) diag.Pos {
	for ; c.offset < min(offset, len(c.data)); c.offset++ {
		if b := c.data[c.offset]; b == '\n' {
			c.pos.Line, c.pos.Column = c.pos.Line+1, 1
		} else if utf8.RuneStart(b) {
			c.pos.Column++
		}
	}
	return c.pos
}
