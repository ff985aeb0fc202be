package host

import (
	"slices"
	"testing"

	"orchd/modules/host/hosttest"
)

func TestResolve(t *testing.T) {
	h := hosttest.New(t)
	h.Fake("getent", `[ "$3" = 'a $(b)' ] || exit 2; printf '%s\n' '192.0.2.1  STREAM a' '2001:db8::1 STREAM'`)
	if got, err := Resolve(t.Context(), h, "a $(b)"); err != nil || !slices.Equal(got, []string{"192.0.2.1", "2001:db8::1"}) {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := Resolve(t.Context(), h, "unknown"); err == nil {
		t.Errorf("got %q", got)
	}
}
