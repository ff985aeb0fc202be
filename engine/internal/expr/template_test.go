package expr

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/state"
)

func evaluate(t *testing.T, source string, world World) (*document.Node, diag.List) {
	t.Helper()
	template, faults := new(Parser).ParseBare(document.Text(source), Names{})
	if faults != nil {
		t.Fatal(faults)
	}
	return template.Node(NewScope(world))
}

func TestValuesComeBackAsData(t *testing.T) {
	world := World{Hosts: []*state.Host{{Name: "a", Created: time.Date(2027, 1, 9, 3, 0, 0, 0, time.FixedZone("", 3600))}}}
	for source, want := range map[string]string{
		"[1, 2u, 1.5, true, null, b'x']":               `[1,2,1.5,true,null,"x"]`,
		"{'b': 1, 2: 2, 'a': {}, true: 3}":             `{"true":3,"2":2,"a":{},"b":1}`,
		"[pillar.?a, optional.of(1), duration('90s')]": `[null,1,"1m30s"]`,
		"hosts[0].created":                             `"2027-01-09T02:00:00Z"`,
		"[hosts[0].roles, hosts[0].spec, hooks]":       `[[],{},[]]`,
		"[1, 2].map(host, host * 2)":                   `[2,4]`,
		"{'a': 1} == {'a': 1} && pillar == {}":         `true`,
	} {
		if node, faults := evaluate(t, source, world); faults != nil || string(node.JSON()) != want {
			t.Errorf("%s = %s, %v; want %s", source, node.JSON(), faults, want)
		}
	}
}

func TestAHostHasEveryStoredField(t *testing.T) {
	host := &state.Host{Name: "a", Up: true, MayBecome: []string{"etcd"}, LoginError: "no"}
	var stored map[string]json.RawMessage
	if data, err := json.Marshal(host); err != nil || json.Unmarshal(data, &stored) != nil {
		t.Fatal(err)
	}
	object, _ := evaluate(t, "hosts[0]", World{Hosts: []*state.Host{host}})
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if got := object.Get(name); got == nil || string(got.JSON()) != string(stored[name]) {
			t.Errorf("%s is %v, but is stored as %s", name, got, stored[name])
		}
	}
}

func TestARunawayExpressionIsStopped(t *testing.T) {
	long := document.Entry{Key: "long", Value: document.Text(strings.Repeat("x", 200_000))}
	pillar := &document.Node{Type: document.Map, Entries: []document.Entry{long}}
	_, faults := evaluate(t, "pillar.long.contains(pillar.long)", World{Pillar: pillar})
	if !strings.Contains(faults.Error(), "cost limit") {
		t.Errorf("got %v", faults)
	}
}

func FuzzTemplate(f *testing.F) {
	for _, text := range []string{"a ${{ 1 + 2 }} $${{ b }}", "${{ {'a': [hosts[0].name, pillar.?x]} }}", "${{ hosts.map(h, h.roles).size() > 1 ? '}}' : null }}"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		template, faults := new(Parser).Parse(document.Text(text), Names{})
		if faults != nil {
			return
		}
		world := World{Hosts: []*state.Host{{Name: "a"}}}
		first, faults := template.Node(NewScope(world))
		if faults != nil {
			return
		}
		// A resumed run must get the same plan.
		if second, _ := template.Node(NewScope(world)); string(first.JSON()) != string(second.JSON()) {
			t.Errorf("it gave %s, and then %s", first.JSON(), second.JSON())
		}
		if !strings.Contains(text, opening) && first.Text != text {
			t.Errorf("plain text became %s", first.JSON())
		}
	})
}
