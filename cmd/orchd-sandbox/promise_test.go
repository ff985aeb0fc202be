package main

import (
	"testing"

	"orchd/cmd/internal/promise"
	"orchd/cmd/internal/sandbox"
)

func TestReleasedFlagsAreKept(t *testing.T) {
	in := &invocation{options: sandbox.DefaultOptions()}
	promise.Keep(t, "orchd-sandbox.txt", promise.Commands(in.command()))
}
