package local

import (
	"strings"
	"testing"
)

func TestTheEndOfALongLineIsKept(t *testing.T) {
	got := readUntil(strings.NewReader(strings.Repeat("copying 42%\r", 10000)+"it failed\nbye\nMARK\n"), "MARK")
	if len(got) > keep || !strings.HasPrefix(got, "[lines left out: 1]\ncopying") || !strings.HasSuffix(got, "\rit failed\nbye\n") {
		t.Fatalf("got %d bytes: %.60q", len(got), got)
	}
}
