// Package audit keeps who asked for, approved and was refused what: a file with one JSON object a line.
package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

// version is the format of a line. Every earlier one must stay readable.
const version = 1

// mostText bounds what a client can put into one field.
const mostText = 2000

// An Entry is one thing that happened.
type Entry struct {
	Time time.Time `json:"time"`
	// User is empty for somebody who was not let in.
	User    string `json:"user"`
	Action  string `json:"action"`
	Request string `json:"request,omitempty"`
	Run     string `json:"run,omitempty"`
	Detail  string `json:"detail,omitempty"`
	Address string `json:"address,omitempty"`
	// Position is where the line begins, for Read. It is not stored.
	Position int64 `json:"position,omitempty"`
}

type line struct {
	Version int `json:"v"`
	Entry
}

// A Log is safe for concurrent use.
type Log struct {
	mu   sync.Mutex
	path string
}

// New returns the log at path. The file is opened for each entry, so it may be rotated at any time.
func New(path string) *Log { return &Log{path: path} }

// Add returns once the entry is on disk.
func (l *Log) Add(entry Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if entry.Time = time.Now().UTC(); len(entry.Detail) > mostText {
		entry.Detail = strings.ToValidUTF8(entry.Detail[:mostText], "") + "..."
	}
	text, err := json.Marshal(line{version, entry})
	if err == nil {
		err = l.append(append(text, '\n'))
	}
	if err != nil {
		return fmt.Errorf("the audit log cannot be written: %w", err)
	}
	return nil
}

func (l *Log) append(text []byte) error {
	file, err := os.OpenFile(l.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	// A line that a crash has torn must not swallow this one.
	if size, err := file.Seek(0, io.SeekEnd); err == nil && size > 0 {
		last := []byte{0}
		if _, err := file.ReadAt(last, size-1); err != nil || last[0] != '\n' {
			text = append([]byte{'\n'}, text...)
		}
	}
	if _, err := file.Write(text); err != nil {
		return err
	}
	return file.Sync()
}

// Read returns up to most entries, newest first: those before a Position, or with 0 the newest. It reads only that part of the file.
func (l *Log) Read(before int64, most int) ([]Entry, error) {
	entries := []Entry{}
	file, err := os.Open(l.path)
	if os.IsNotExist(err) {
		return entries, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	l.mu.Lock()
	end, err := file.Seek(0, io.SeekEnd)
	l.mu.Unlock()
	if before > 0 {
		end = min(end, before-1)
	}
	for span := int64(64 << 10); err == nil && end > 0 && len(entries) < most; span *= 2 {
		start := max(0, end-span)
		data := make([]byte, end-start)
		_, err = file.ReadAt(data, start)
		for len(data) > 0 && len(entries) < most {
			cut := bytes.LastIndexByte(data[:len(data)-1], '\n') + 1
			if cut == 0 && start > 0 {
				break // The line may begin before this part.
			}
			end = start + int64(cut)
			entries, data = append(entries, decode(data[cut:], end+1)), data[:cut]
		}
	}
	return entries, err
}

func decode(text []byte, position int64) Entry {
	var stored line
	switch err := json.Unmarshal(text, &stored); {
	case err != nil || stored.Version < 1:
		stored.Entry = Entry{Action: "unreadable", Detail: "this line of the log is damaged"}
	case stored.Version > version:
		stored.Entry = Entry{Action: "unreadable", Detail: fmt.Sprintf("this line has format %d, of a newer orchd", stored.Version)}
	}
	stored.Position = position
	return stored.Entry
}
