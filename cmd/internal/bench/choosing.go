package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// choosing holds batch=auto against its lower bound. That is a program of its own, since it has the sandbox inside it.
func (b *bench) choosing(ctx context.Context) error {
	fmt.Fprintln(b.w)
	cmd := exec.CommandContext(ctx, "go", "run", "./cmd/internal/bench/choosing",
		"-orchd", filepath.Join(b.bin, "orchd"), "-batch", "auto", "-seeds", strconv.Itoa(b.repeats), "-parallel", "1")
	cmd.Stdout, cmd.Stderr = b.w, os.Stderr
	return cmd.Run()
}
