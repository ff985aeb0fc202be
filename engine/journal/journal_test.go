package journal

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var noon = time.Date(2027, 1, 9, 12, 0, 0, 0, time.UTC)

func sample() []Record {
	step := Record{State: "roll", Host: "a", Step: 1, Name: "cmd.run", Attempt: 1}
	as := func(event Event, result Result, output string) Record {
		record := step
		record.Event, record.Result, record.Output = event, result, output
		return record
	}
	return []Record{
		{Event: RunStarted, Name: "update", Tasks: 1},
		{Event: StateStarted, State: "roll"},
		{Event: HostStarted, State: "roll", Host: "a"},
		as(StepStarted, "", ""),
		as(StepFinished, Failed, "line one\n<line \"two\"> é\n"),
		{Event: HostFinished, State: "roll", Host: "a", Result: Failed, Held: true},
		{Event: RunFinished, Result: Failed},
		{Event: RunResumed},
		as(StepApplying, "", ""),
	}
}

func written(tb testing.TB) (path string, data []byte, records []Record) {
	path, records = filepath.Join(tb.TempDir(), "journal.jsonl"), sample()
	writer, _, err := Open(path)
	if err != nil {
		tb.Fatal(err)
	}
	if err := errors.Join(writer.Append(noon, records), writer.Sync(), writer.Close()); err != nil {
		tb.Fatal(err)
	}
	if data, err = os.ReadFile(path); err != nil {
		tb.Fatal(err)
	}
	return path, data, records
}

func TestEveryPrefixYieldsItsWholeRecords(t *testing.T) {
	_, data, want := written(t)
	for cut := range len(data) + 1 {
		got, _, err := Parse(data[:cut])
		if whole := bytes.Count(data[:cut], []byte("\n")); err != nil || len(got) != whole {
			t.Fatalf("cut at %d: %d records, %v; want %d", cut, len(got), err, whole)
		}
	}
	got, _, _ := Parse(data)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOpenContinuesAfterATornLine(t *testing.T) {
	path, data, records := written(t)
	if err := os.WriteFile(path, data[:len(data)-9], 0o600); err != nil {
		t.Fatal(err)
	}
	writer, kept, err := Open(path)
	if err != nil || len(kept) != len(records)-1 {
		t.Fatalf("kept %d records, %v", len(kept), err)
	}
	defer writer.Close()
	if err := writer.Append(noon, []Record{{Event: RunResumed}}); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(path); err != nil || len(got) != len(records) || got[len(got)-1].Event != RunResumed {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestDamageIsReportedWithItsLine(t *testing.T) {
	_, data, _ := written(t)
	lines := strings.SplitAfter(string(data), "\n")
	for name, third := range map[string]string{
		"changed": strings.Replace(lines[2], `"a"`, `"b"`, 1),
		"zeroed":  "\x00\x00\x00\n",
		"missing": "",
		"doubled": lines[1],
	} {
		records, _, err := Parse([]byte(lines[0] + lines[1] + third + strings.Join(lines[3:], "")))
		if damage, ok := errors.AsType[*DamageError](err); !ok || damage.Line != 3 || len(records) != 2 {
			t.Errorf("%s: got %d records, %v", name, len(records), err)
		}
	}
}

func TestNewerFormatIsNotDamage(t *testing.T) {
	if _, _, err := Parse([]byte(`{"v":2}` + "\n")); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

func TestFoldReopensWhatAResumeTakesUp(t *testing.T) {
	_, _, records := written(t)
	failed := Fold(records[:7])
	if task := failed.Task("roll", "a"); failed.Result != Failed || !task.Held || len(task.Failures()) != 1 {
		t.Errorf("before the resume: %+v", task)
	}
	resumed := Fold(records)
	if task := resumed.Task("roll", "a"); resumed.Result != "" || task.Result != "" || task.Current() == nil || len(task.Failures()) != 0 {
		t.Errorf("after the resume: %+v", task)
	}
}

func FuzzParse(f *testing.F) {
	_, data, _ := written(f)
	f.Add(data)
	f.Add(data[:len(data)/2])
	f.Add([]byte("{}\n\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		records, size, _ := Parse(data)
		again, _, err := Parse(data[:size])
		if err != nil || len(again) != len(records) {
			t.Fatalf("the accepted prefix gives %d records, %v; want %d", len(again), err, len(records))
		}
		Fold(records)
	})
}
