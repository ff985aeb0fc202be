package journal

import (
	"bytes"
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
