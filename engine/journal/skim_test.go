package journal

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestSkimAgreesWithParse(t *testing.T) {
	_, data, _ := written(t)
	for at := range data {
		damaged := bytes.Clone(data)
		damaged[at] ^= 1
		for _, content := range [][]byte{data[:at+1], damaged} {
			want, _, err := Parse(content)
			want = slices.DeleteFunc(want, func(r Record) bool { return !strings.HasPrefix(string(r.Event), "run.") })
			if got, sound := Skim(content); sound != (err == nil) || sound && !reflect.DeepEqual(got, want) {
				t.Fatalf("at byte %d: got %v, %v; want %v, %v", at, got, sound, want, err)
			}
		}
	}
}

// FuzzRecords gives each line a good checksum, which FuzzParse can hardly find.
func FuzzRecords(f *testing.F) {
	var seed []byte
	for _, record := range sample() {
		body, _ := json.Marshal(record)
		seed = append(append(seed, body...), '\n')
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, bodies []byte) {
		var data []byte
		count := 0
		for body := range bytes.Lines(bodies) {
			var record Record
			if json.Unmarshal(body, &record) == nil {
				data, _ = Extend(data, noon, record)
				count++
			}
		}
		records, _, err := Parse(data)
		skimmed, sound := Skim(data)
		if err != nil || len(records) != count || !sound {
			t.Fatalf("%d of %d records came back: %v", len(records), count, err)
		}
		if whole, glance := Fold(records), Fold(skimmed); whole.Span != glance.Span || whole.Name != glance.Name {
			t.Errorf("the run is %+v, but at a glance %+v", whole.Span, glance.Span)
		}
	})
}
