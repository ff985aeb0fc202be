package ssh

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

var errNotHolder = errors.New("another holds the lock")

// A testFence does not know that it has been overtaken until it asks.
type testFence struct {
	generation int64
	token      string
	overtaken  bool
}

func (f *testFence) Generation() (int64, string, error) { return f.generation, f.token, nil }

func (f *testFence) Outbid(_ context.Context, seen int64) error {
	if f.overtaken {
		return errNotHolder
	}
	f.generation = seen + 1
	return nil
}

func (s *testServer) holder(t *testing.T, fence *testFence) *Host {
	h := s.host(t)
	h.pool.SetFence(fence)
	return h
}

func (s *testServer) marks() (names []string) {
	for _, pattern := range []string{"orchd-1000/generation.*", "orchd-1000/.local/state/orchd/generation.*"} {
		for _, path := range must(filepath.Glob(s.path(pattern))) {
			names = append(names, filepath.Base(path))
		}
	}
	return names
}

func TestAHostRefusesAllThatAnOvertakenHolderAsks(t *testing.T) {
	for name, newer := range map[string]int64{"a higher generation": 10, "the same one": 9, "a lower one": 3} {
		t.Run(name, func(t *testing.T) {
			s := startServer(t)
			first, second := &testFence{generation: 9, token: "A"}, &testFence{generation: newer, token: "B"}
			old, current := s.holder(t, first), s.holder(t, second)
			wantOutput(t, old, Command{Script: "echo one", Receipt: "kept"}, "one\n")
			first.overtaken = true
			wantOutput(t, current, Command{Script: "echo two"}, "two\n")
			if marks := s.marks(); second.generation != 10 || len(marks) != 1 || marks[0] != "generation.10.B" {
				t.Errorf("the generation is %d, and the marks are %q", second.generation, marks)
			}

			for _, receipt := range []string{"", "late"} {
				_, err := old.Run(t.Context(), Command{Script: "touch trespass", Receipt: receipt})
				wantError(t, err, ErrFenced, "generation 10", errNotHolder.Error())
				old.Disconnect()
			}
			wantError(t, old.Kill(t.Context(), "kept"), ErrFenced)
			wantError(t, old.DiscardReceipts(t.Context(), "kept"), ErrFenced)
			wantOutput(t, current, Command{Script: "echo again", Receipt: "kept"}, "one\n")
			wantOutput(t, s.host(t), Command{Script: "ls trespass 2>/dev/null || echo none"}, "none\n")
		})
	}
}

func TestACommandWithoutAFenceLeavesNoMark(t *testing.T) {
	s := startServer(t)
	run(t, s.host(t), Command{})
	if marks := s.marks(); len(marks) > 0 {
		t.Errorf("got %q", marks)
	}
}

func TestAHostThatCannotKeepTheMarkOnDiskStillFences(t *testing.T) {
	s := startServer(t)
	if err := os.Mkdir(s.path("orchd-1000"), 0o700); err != nil {
		t.Fatal(err)
	}
	write(t, s.path("orchd-1000/.local"), "a file is in the way")
	write(t, s.path("orchd-1000/generation.junk.C"), "")
	wantOutput(t, s.holder(t, &testFence{generation: 2, token: "B"}), Command{Script: "echo ran"}, "ran\n")
	_, err := s.holder(t, &testFence{generation: 1, token: "A", overtaken: true}).Run(t.Context(), Command{})
	wantError(t, err, ErrFenced, "generation 2")
}
