package cli

import (
	"testing"

	"orchd/cmd/internal/promise"
)

func TestReleasedCommandsAreKept(t *testing.T) {
	promise.Keep(t, "orchd.txt", promise.Commands((&app{output: textOutput}).rootCommand()))
}
