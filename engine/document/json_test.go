package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// FuzzJSON holds the reader against encoding/json, with every scalar as its text.
func FuzzJSON(f *testing.F) {
	for _, text := range []string{`{"a": [1, 1.30, -0, 1e3, true, null], "\u00e9\/": {"": "\ud83d\ude00"}}`, `[`, `{"a":1,"a":2}`, ` "x" `} {
		f.Add([]byte(text))
	}
	read := func(data []byte) string {
		var value any
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		_ = decoder.Decode(&value)
		return fmt.Sprint(value)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		n, err := FromJSON(data)
		data = Normalize(data)
		switch {
		case err != nil && json.Valid(data) && !strings.Contains(err.Error(), "duplicate key") && !strings.Contains(err.Error(), "nested deeper"):
			t.Errorf("refused: %v", err)
		case err == nil && (!json.Valid(data) || read(n.JSON()) != read(data)):
			t.Errorf("read as %s", n.JSON())
		}
	})
}
