package expr

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

var splits = []struct {
	text string
	want []piece
	err  error
}{
	{text: ""},
	{text: "a }} ${ {{", want: []piece{{"a }} ${ {{", false}}},
	{text: "a${{ b }}${{c}}}", want: []piece{{"a", false}, {"b", true}, {"c", true}, {"}", false}}},
	{text: "$${{ a }} ${{ b }}", want: []piece{{"${{ a }} ", false}, {"b", true}}},
	{text: "${{ {'a': {'b': 1}}}}", want: []piece{{"{'a': {'b': 1}}", true}}},
	{text: `${{ '}}' + "\"}}" + r'\' + '''it's }}''' }}`, want: []piece{{`'}}' + "\"}}" + r'\' + '''it's }}'''`, true}}},
	{text: "${{ a // it's }}\n }}", want: []piece{{"a // it's }}", true}}},
	{text: "${{ a }", err: errUnclosed},
	{text: "${{ 'a }}", err: errUnclosed},
	{text: "${{ }}", err: errEmpty},
}

func TestSplit(t *testing.T) {
	for _, test := range splits {
		if got, err := split(test.text); !slices.Equal(got, test.want) || !errors.Is(err, test.err) {
			t.Errorf("split(%q) = %v, %v; want %v, %v", test.text, got, err, test.want, test.err)
		}
	}
}

// FuzzSplit holds that any text can be escaped, and that pieces are never empty.
func FuzzSplit(f *testing.F) {
	for _, test := range splits {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		pieces, _ := split(text)
		if slices.ContainsFunc(pieces, func(p piece) bool { return p.text == "" }) {
			t.Errorf("split(%q) has an empty piece: %v", text, pieces)
		}
		pieces, err := split(strings.ReplaceAll(text, opening, "$"+opening))
		if text != "" && !slices.Equal(pieces, []piece{{text, false}}) {
			t.Errorf("%q came back from escaping as %v, %v", text, pieces, err)
		}
	})
}
