package document

import (
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

type Pacing struct {
	Timeout time.Duration `yaml:"timeout"`
}

type sample struct {
	Pacing `yaml:",inline"`
	Script string            `yaml:"script" arg:"short,script"`
	Argv   []string          `yaml:"argv" arg:"short"`
	Env    map[string]string `yaml:"env"`
	Mode   fs.FileMode       `yaml:"mode"`
	Sudo   *bool             `yaml:"sudo"`
	Count  int               `yaml:"count"`
	After  time.Time         `yaml:"after"`
	Roles  []string          `yaml:"roles" enum:"etcd,worker"`
}

func TestDecode(t *testing.T) {
	for text, want := range map[string]sample{
		"":            {Count: 7},
		"count:":      {Count: 7},
		"1.30":        {Count: 7, Script: "1.30"},
		"[a, 0644]":   {Count: 7, Argv: []string{"a", "0644"}},
		"roles: etcd": {Count: 7, Roles: []string{"etcd"}},
		"{timeout: 2d, env: {A: no}, mode: 0644, sudo: off, count: 3.0, after: 2027-01-09}": {
			Pacing: Pacing{48 * time.Hour}, Env: map[string]string{"A": "no"}, Mode: 0o644, Sudo: new(false), Count: 3,
			After: time.Date(2027, 1, 9, 0, 0, 0, 0, time.UTC),
		},
	} {
		got := sample{Count: 7}
		faults := Decode(mustParse(t, text), &got)
		if diff := cmp.Diff(want, got); diff != "" || faults != nil {
			t.Errorf("%q: %v %s", text, faults, diff)
		}
	}
}

func TestDecodeReportsEveryFault(t *testing.T) {
	got := Decode(mustParse(t, "timeuot: 1\nmode: 999\nroles: [wroker]\nenv: [a]\ncount: 1.5\nargv: [a, ~]\n"), &sample{})
	want := `f:1:1: unknown key "timeuot"; did you mean "timeout"?
f:2:7: mode: "999" is not a file mode; write it in octal, as in 0644
f:3:9: roles: "wroker" is not one of etcd, worker; did you mean "worker"?
f:4:6: env: expected a map, found a list
f:5:8: count: "1.5" is not a whole number
f:6:11: argv: item 2 is empty`
	if diff := cmp.Diff(want, got.Error()); diff != "" {
		t.Error(diff)
	}
}

func TestRequiredIsSatisfiedByUnknownButNotByNull(t *testing.T) {
	var into struct {
		N int `yaml:"n" arg:"required"`
	}
	for _, text := range []string{"", "n:"} {
		if got := Decode(mustParse(t, text), &into).Error(); !strings.Contains(got, `"n" is required`) {
			t.Errorf("%q: got %q", text, got)
		}
	}
	if faults := Decode(&Node{Type: Map, Entries: []Entry{{Key: "n", Value: &Node{Type: Unknown}}}}, &into); faults != nil {
		t.Error(faults)
	}
}

// expect compares a result with want, or an error with what follows "error: " in want.
func expect(t *testing.T, text, got string, err error, want string) {
	t.Helper()
	cause, wantErr := strings.CutPrefix(want, "error: ")
	if wantErr != (err != nil) || wantErr && !strings.Contains(err.Error(), cause) || !wantErr && got != want {
		t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]string{
		"90": "1m30s", "90s": "1m30s", "1h30m": "1h30m0s", "1h 30m": "1h30m0s", "2d": "48h0m0s", "1.5 Days": "36h0m0s",
		"0": "0s", "0.25": "250ms", "5 min": "5m0s", "1w": "168h0m0s",
		"": "error: not a duration", "1h30": "error: not a duration", "1,5h": "error: not a duration", "1:30": "error: ambiguous",
		"1M": "error: ambiguous", "-1s": "error: negative", "1y": "error: unknown unit", "999999d": "error: too long",
	} {
		got, err := ParseDuration(text)
		expect(t, text, got.String(), err, want)
	}
}

func TestParseTime(t *testing.T) {
	const two, midnight = "2027-01-09T02:00:00Z", "2027-01-09T00:00:00Z"
	for text, want := range map[string]string{
		two: two, "2027-01-09 02:00": two, "2027-01-09t02:00:00z": two, "2027-01-09T03:00:00.000+01:00": two,
		"2027-01-09 03:00:00 +0100": two, "2027-01-09 2:00 UTC": two, "Jan 9, 2027 2:00 am": two,
		"2027-01-09 03:00 Europe/Berlin": two, "2027-01-09": midnight, "2027/1/9": midnight, "9 January 2027": midnight,
		"01/09/2027": "error: ambiguous", "2027-01-09 02:00 CST": "error: ambiguous", "2027-02-30": "error: not a date", "": "error: not a date",
	} {
		got, err := ParseTime(text)
		expect(t, text, got.UTC().Format(time.RFC3339), err, want)
	}
}
