package document

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

func mustParse(t testing.TB, text string) *Node {
	t.Helper()
	n, faults := Parse("f", []byte(text))
	if faults != nil {
		t.Fatalf("%q: %v", text, faults)
	}
	return n
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain, want = "a:\n  b: é/😀\n  c: |\n    x\n    y\n", `{"a":{"b":"é/😀","c":"x\ny\n"}}`
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	for name, text := range map[string]string{
		"plain":             plain,
		"CRLF":              crlf,
		"CR":                strings.ReplaceAll(plain, "\n", "\r"),
		"BOM":               "\ufeff" + crlf,
		"UTF-16LE":          inUTF16(binary.LittleEndian, "\ufeff"+crlf),
		"UTF-16BE":          inUTF16(binary.BigEndian, "\ufeff"+plain),
		"UTF-16, no BOM":    inUTF16(binary.LittleEndian, plain),
		"markers":           "# c\n%YAML 1.2\n---\n" + plain + "...\n",
		"empty documents":   "---\n---\n" + plain + "---\n# end\n",
		"merge keys":        "a:\n  <<: [&x {b: é/😀, c: 1}, *x, {b: 2}]\n  c: \"x\\ny\\n\"\n",
		"tab-indented JSON": "{\n\t\"a\":\t{\"b\": \"\\u00e9\\/\\ud83d\\ude00\",\n\t\t\"c\": \"x\\ny\\n\"}\n}",
	} {
		path := filepath.Join(t.TempDir(), "мой файл.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if n, faults := Load(path); string(n.JSON()) != want {
			t.Errorf("%s: got %s, %v", name, n.JSON(), faults)
		}
	}
	if n := mustParse(t, "# nothing\n"); n.Type != Null {
		t.Errorf("an empty file is %s", n.Type)
	}
}

func TestScalarsStayAsTyped(t *testing.T) {
	for text, want := range map[string]Type{
		"1.30": String, "0644": String, "no": String, "True": String, "1e3": String, "1.0": String, "22:00": String,
		"2027-01-09": String, "9999999999999999999": String, "10000000000000000000": String, "-Inf": String,
		"1234567890123456789": Int, "-3": Int, "1.5": Float, "true": Bool,
	} {
		n := mustParse(t, "v: "+text)
		fromJSON, err := FromJSON(n.JSON())
		if err != nil {
			t.Fatal(err)
		}
		for _, tree := range []*Node{n, fromJSON, mustParse(t, string(n.YAML()))} {
			if v := tree.Get("v"); v.Text != text || v.Type != want {
				t.Errorf("%s became the %s %s", text, v.Type, v.Text)
			}
		}
	}
	if n, _ := FromJSON([]byte(`[1.30, "3"]`)); string(n.JSON()) != `["1.30","3"]` {
		t.Errorf("got %s", n.JSON())
	}
}

func aliasBomb() string {
	text := "a0: &a0 [x, x]\n"
	for i := range 40 {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	return text
}

var badFiles = []struct{ text, start, has string }{
	{"a: 1\nb: 2\na: 3\n", "f:3:1: duplicate key", "line 1"},
	{"{\"é\": 1,\n \"b\": 1, \"é\": 2}", "f:2:10: duplicate key", "line 1"},
	{"a:\n\tb: 1\n", "f:2:1: a tab", "spaces"},
	{"a:\n  b: 1\n\tc: 1\n", "f:3:1: a tab", "spaces"},
	{"a: 1\n---\nb: 2\n", "f:2:1: a second document", ""},
	{"a: 1\nb: ${{ x ? y : z }}\n", "f:2:14: invalid YAML", "whole value in quotes"},
	{"a: 1\nb: {k: ${{ x }}}\n", "f:2:9: invalid YAML", "whole value in quotes"},
	{"- ${{ x ? y : z }}\n", "f:1:3: YAML splits", "whole value in quotes"},
	{"a: {{ x }}\n", "f:1:5: a key must be text", "${{"},
	{"a: 1\nb: \"open\nc: 2\n", "f:2:4: invalid YAML", "never closed"},
	{"a: 1\nb: [1, 2\n", "f:2:4: invalid YAML", "line 2"},
	{"a: 1\nb:2\nc: 3\n", "f:2:1: invalid YAML", "colon and a space"},
	{"a:\n  b: 1\n c: 2\n", "f:3:2: invalid YAML", "indentation"},
	{"unless: ! test -f x\n", "f:1:9: YAML tags", "quotes"},
	{"password: !hunter2\n", "f:1:11: YAML tags", "quotes"},
	{"password: *hunter2\n", "f:1:11: this alias has no anchor", "quotes"},
	{"password: &hunter2\n", "f:1:11: this anchor has no value", "quotes"},
	{"a:\n\u00a0\u00a0b: 1\n", "f:2:1: a no-break", ""},
	{"a: 1\nb: caf\xe9\n", "f:2:7: the text is neither", "UTF-8"},
	{"a:\n  b:\u00a01\n", "f:2:3: a no-break", "ordinary space"},
	{"a:\u00a01\n\nb: 2\n", "f:1:1: a no-break", "ordinary space"},
	{"```yaml\na: 1\n```\n", "f:1:1: invalid YAML", "Markdown"},
	{"// c\n{\n \"a\": 1}", `f:1:1: "//" starts no comment`, ""},
	{"a: &a [*a]\n", "f:1:8: this alias refers", ""},
	{"a: {<<: 1}\n", "f:1:5:", "merges a map"},
	{aliasBomb(), "f:", "aliases expand"},
	{strings.Repeat("[", 200) + strings.Repeat("]", 200), "f:1:", "limit of 100"},
	{"a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "f:1:", "limit of 100"},
	{strings.Repeat("[", 10001), "f:1:", "limit of 100"},
}

func TestFaultsHaveAPlaceAndACause(t *testing.T) {
	for _, c := range badFiles {
		n, faults := Parse("f", []byte(c.text))
		got := faults.Error()
		if n != nil || !strings.HasPrefix(got, c.start) || !strings.Contains(got, c.has) || strings.Contains(got, "hunter2") {
			t.Errorf("%.40q: got %q, want %q ... %q", c.text, got, c.start, c.has)
		}
	}
}

func TestSizeLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "big")
	if err := os.WriteFile(path, make([]byte, MaxSize+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, faults := Load(path); !strings.Contains(faults.Error(), "limit of 8 MiB") {
		t.Errorf("got %v", faults)
	}
}

func TestTheLimitOnValues(t *testing.T) {
	numbers := strings.Repeat("1,", maxValues+1)
	for _, text := range []string{"[" + numbers + "1]", "a: [" + numbers + "]", "- a: |\n    x\n  b: [" + numbers + "]", strings.Repeat("- 1\n", maxValues+1)} {
		if _, faults := Parse("f", []byte(text)); !strings.Contains(faults.Error(), "than the limit of 1000000") {
			t.Errorf("%.20q: got %v", text, faults)
		}
	}
	for _, header := range []string{"a: |", "- >-", "- a: | # c", "#"} {
		text := header + "\n\n    " + numbers
		if header == "#" {
			text = header + numbers
		}
		if line := tooManyValues([]byte(text)); line != 0 {
			t.Errorf("the text after %q counts, on line %d", header, line)
		}
	}
}

func TestMerge(t *testing.T) {
	base := mustParse(t, "{a: {x: 1, y: [1, 2]}, keep: {k: 1}, drop: 1}")
	before := string(base.JSON())
	got := Merge(base, mustParse(t, "{new: 1.30, a: {y: [3]}, keep: null, drop: null}")).JSON()
	if want := `{"a":{"x":1,"y":[3]},"keep":{"k":1},"drop":null,"new":"1.30"}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if string(base.JSON()) != before {
		t.Error("the base was modified")
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range badFiles {
		f.Add(c.text)
	}
	for text := range yaml12 {
		f.Add(text)
	}
	f.Add(`{"<<": " a\nb", "null": "~", "": ["a \n", "${{ a", {}, []], "k": "- x"}`)
	f.Fuzz(func(t *testing.T, text string) {
		n, faults := Parse("f", []byte(text))
		if faults != nil {
			return
		}
		for _, written := range [][]byte{n.JSON(), n.YAML()} {
			if again := mustParse(t, string(written)); string(again.JSON()) != string(n.JSON()) {
				t.Errorf("%s came back as %s", n.JSON(), again.JSON())
			}
		}
	})
}
