package inventory

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"orchd/engine/document"
	"orchd/engine/state"
)

func fleet() []*state.Host {
	worker := []string{state.RoleWorker}
	return []*state.Host{
		{Name: "w10", Roles: worker, Address: "fd00::1", Group: "edge", Labels: map[string]string{"a.io/b:c": "x/y:z"}},
		{Name: "spare", Spare: true},
		{Name: "w2", Roles: worker, Address: "10.0.1.2", Zone: "eu-1", Facts: map[string]string{"os": "debian"}},
		{Name: "w3", Roles: worker, Labels: map[string]string{"pool": "ingress"}},
		{Name: "db", Roles: []string{state.RoleEtcd}},
		{Name: "cp1", Roles: []string{state.RoleControlPlane, state.RoleEtcd}, Address: "10.0.0.1"},
	}
}

var matches = map[string]string{
	"*": "w10 spare w2 w3 db cp1", "w?": "w2 w3", "w[!2]*": "w10 w3", "w1": "", "L@db,w2": "w2 db",
	"E@w(2|3)$": "w2 w3", "(E@(db|cp))": "db cp1", "E@p1": "", "S@10.0.0.0/24": "cp1", "S@fd00::1": "w10",
	"G@roles:etcd and not G@roles:control*": "db", "G@group:edge": "w10", "P@zone:eu-\\d": "w2",
	"G@os:Debian": "w2", "G@facts:os:*": "w2", "G@labels:pool": "w3", "G@labels:a.io/b:c:x*:z": "w10", "P@labels:pool:(?:in)": "w3",
	"db or w2 and w3": "db", "( db or w2 ) and w*": "w2", "not(w* or spare)and not not db": "db",
}

func TestTargets(t *testing.T) {
	for text, want := range matches {
		target, err := ParseTarget(text)
		var got []string
		for _, host := range fleet() {
			if target.Matches(host) {
				got = append(got, host.Name)
			}
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestLiteralNames(t *testing.T) {
	target, _ := ParseTarget("a or w* or not L@b,c or G@group:edge or G@group:e*")
	if !slices.Equal(target.Names(), []string{"a", "b", "c"}) || !slices.Equal(target.Groups(), []string{"edge"}) {
		t.Errorf("got %v and %v", target.Names(), target.Groups())
	}
}

var badTargets = []struct {
	text   string
	offset int
	has    string
}{
	{"", 0, "missing"}, {"é and", 5, "missing"}, {"(a", 2, `")" is missing`}, {"a)", 1, "closes nothing"},
	{"a b", 2, `expected "and"`}, {"a,b", 0, "L@a,b"}, {"L@a, b", 0, "empty name"}, {"or a", 0, "expected a host"},
	{"a or G@roles:wroker", 5, `did you mean "worker"`}, {"not G@role:etcd", 4, `did you mean "roles"`},
	{"G@roles", 0, "key and a value"}, {"G@labels:a=b", 0, `joined by ":"`}, {"I@a:b", 0, "unknown matcher"},
	{"E@(", 0, "missing closing"}, {"w[1", 0, "brackets"}, {"S@10.0.0.0/33", 0, "subnet"}, {strings.Repeat("(", 500), 101, "limit"},
}

func TestBadTargets(t *testing.T) {
	for _, c := range badTargets {
		_, err := ParseTarget(c.text)
		if fault, ok := errors.AsType[*TargetError](err); !ok || fault.Offset != c.offset || !strings.Contains(err.Error(), c.has) {
			t.Errorf("%.20q: got %v, want %q at offset %d", c.text, err, c.has, c.offset)
		}
	}
}

func FuzzParseTarget(f *testing.F) {
	for text := range matches {
		f.Add(text)
	}
	for _, c := range badTargets {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target, err := ParseTarget(text)
		if err != nil || len(text) > maxTargetDepth/2 {
			return
		}
		opposite, err := ParseTarget("not ( " + text + " )")
		for _, host := range fleet() {
			if err != nil || target.Matches(host) == opposite.Matches(host) {
				t.Fatalf("%q and its negation agree on %s: %v", text, host.Name, err)
			}
		}
	})
}

func TestBatch(t *testing.T) {
	for _, c := range []struct {
		text     string
		of, want int
	}{{"10%", 3, 1}, {"25%", 10, 2}, {"100%", 7, 7}, {"3", 10, 3}} {
		if b, err := ParseBatch(c.text); err != nil || b.Of(c.of) != c.want || b.String() != c.text {
			t.Errorf("%s of %d: got %d, %v", c.text, c.of, b.Of(c.of), err)
		}
	}
	if b, err := ParseBatch("2.0"); err != nil || b.Of(10) != 2 {
		t.Errorf("2.0: got %v, %v", b, err)
	}
	for _, text := range []string{"0", "0%", "-1", "101%", "1.5", ""} {
		if _, err := ParseBatch(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func parseGroups(text string) ([]Group, string) {
	pillar, faults := document.Parse("f", []byte("groups: "+text))
	groups, more := ParseGroups(pillar)
	return groups, append(faults, more...).Error()
}

func TestArrange(t *testing.T) {
	groups, faults := parseGroups(`{workers: {batch: 50%}, ingress: {target: "G@labels:pool:ingress"}, late: {target: "L@w3,spare"}}`)
	if faults != "" || groups[0].Batch.Of(4) != 2 {
		t.Fatalf("got %v, %s", groups, faults)
	}
	hosts := fleet()
	Arrange(hosts, groups)
	var got []string
	for _, host := range hosts {
		got = append(got, host.Name+"="+host.Group)
	}
	if want := "cp1=control-plane db=etcd w2=workers w10=workers w3=ingress spare="; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestBadGroups(t *testing.T) {
	for text, want := range map[string]string{
		"[a]": "expected a map", "{a: {batch: 1}}": `f:1:10: group "a": the group has no target`,
		"{a: {traget: x}}": `did you mean "target"`, "{etcd: {batch: 0}}": "at least 1",
		`{a: {target: "G@group:b"}}`: "cannot refer to groups", "{etcd: {spec: x}}": "spec: expected a map",
	} {
		if _, got := parseGroups(text); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
