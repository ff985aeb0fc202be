package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPagesCoverTheLogAndATornLineCostsNoOther(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	var text strings.Builder
	const lines = 3000
	for i := range lines {
		fmt.Fprintf(&text, `{"v":1,"time":"2027-01-01T00:00:00Z","user":"a","action":"request","request":"%d"}`+"\n", i)
	}
	if err := os.WriteFile(path, []byte(text.String()+`{"v":1,"ti`), 0o600); err != nil {
		t.Fatal(err)
	}
	log := New(path)
	if err := log.Add(Entry{User: "b", Action: "approve", Detail: "two\nlines" + strings.Repeat("é", mostText)}); err != nil {
		t.Fatal(err)
	}
	var all []Entry
	for before := int64(0); ; before = all[len(all)-1].Position {
		page, err := log.Read(before, 1100)
		if err != nil {
			t.Fatal(err)
		}
		if all = append(all, page...); len(page) == 0 {
			break
		}
	}
	if len(all) != lines+2 || all[0].User != "b" || all[0].Time.IsZero() || len(all[0].Detail) > mostText+3 || all[1].Action != "unreadable" {
		t.Fatalf("got %d entries, beginning with %+v", len(all), all[:2])
	}
	for i, entry := range all[2:] {
		if entry.Request != fmt.Sprint(lines-1-i) {
			t.Fatalf("entry %d is %+v", i, entry)
		}
	}
}
