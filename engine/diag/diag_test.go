package diag

import (
	"errors"
	"strings"
	"testing"
)

func TestErrSortsAndDropsDuplicates(t *testing.T) {
	var l List
	if l.Err() != nil {
		t.Fatal("an empty list is an error")
	}
	l.Add(Pos{"f", 10, 1}, "late")
	l.AddHint(Pos{"f", 2, 3}, "mend it", "early %d", 1)
	l.Append(l)
	l.Add(Pos{}, "nowhere")
	got, _ := errors.AsType[List](l.Err())
	if want := "nowhere\nf:2:3: early 1; mend it\nf:10:1: late"; got.Error() != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSuggest(t *testing.T) {
	known := []string{"batch", "require", "when", "control-plane"}
	for word, want := range map[string]string{
		"bacth": "batch", "Batch": "batch", "requires": "require", "control": "control-plane", "x": "", "timeout": "",
	} {
		if want != "" {
			want = `did you mean "` + want + `"?`
		}
		if got := Suggest(word, known); got != want {
			t.Errorf("%s: got %q, want %q", word, got, want)
		}
	}
}

func render(l List, source string) string {
	var out strings.Builder
	l.Render(&out, func(string) []byte { return []byte(source) })
	return out.String()
}

func TestRender(t *testing.T) {
	got := render(List{{Pos{"f", 2, 4}, "bad", "mend it"}}, "a\né:\tx\x1b\n")
	if want := "f:2:4: bad\n  2 | é: x \n    |    ^\n  mend it\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRenderCutsLongLinesAroundTheCaret(t *testing.T) {
	padding := strings.Repeat("a", 500)
	lines := strings.Split(render(List{{Pos: Pos{"f", 1, 501}}}, padding+"X"+padding), "\n")
	if len(lines[1]) > 120 || strings.Index(lines[1], "X") != strings.Index(lines[2], "^") {
		t.Errorf("got %q", lines)
	}
}

func TestRenderCountsTheRest(t *testing.T) {
	var l List
	for i := range 53 {
		l.Add(Pos{"f", i + 1, 1}, "bad")
	}
	var out strings.Builder
	l.Render(&out, nil)
	if !strings.HasSuffix(out.String(), "f:50:1: bad\nand 3 more\n") {
		t.Errorf("got %q", out.String())
	}
}
