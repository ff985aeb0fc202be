package document

import "testing"

var yaml12 = map[string]string{
	"api: {url: https://c.example/p?env=prod}": `{"api":{"url":"https://c.example/p?env=prod"}}`,
	"[?x, a?, why ? so, web?]":                 `["?x","a?","why ? so","web?"]`,
	"? a\n: b\nc: {? d : e}":                   `{"a":"b","c":{"d":"e"}}`,
	"{listen: :8080, to: [::1], \"a\" :b}":     `{"listen":":8080","to":["::1"],"a":"b"}`,
	`[a, "x\/y", "x\\/y", 'x\/y', x\/y]`:       `["a","x/y","x\\/y","x\\/y","x\\/y"]`,
	"a: |\n  s/\\//?/ [:x\n":                   `{"a":"s/\\//?/ [:x\n"}`,
	"[a?, \"\\U000F0000\", \U000F0001]":        "[\"a?\",\"\U000F0000\",\"\U000F0001\"]",
	"a: 1\n\t\nb:\n  \t\n  c: x\n\t# note\n\t": `{"a":1,"b":{"c":"x"}}`,
	"a: |\n  x\n\t\n  \t\n  y\n":               `{"a":"x\n\n\t\ny\n"}`,
	"-\tx\n- \ty":                              `["x","y"]`,
}

func TestWhereYAML12DiffersFromTheLibrary(t *testing.T) {
	for text, want := range yaml12 {
		if n, faults := Parse("f", []byte(text)); faults != nil || string(n.JSON()) != want {
			t.Errorf("%q: got %s, %v", text, n.JSON(), faults)
		}
	}
	if pos := mustParse(t, `{a?: "\/", b: c}`).Get("b").Pos; pos.Column != 15 {
		t.Errorf("a value after them is at %v", pos)
	}
}
