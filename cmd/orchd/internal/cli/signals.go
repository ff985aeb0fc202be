package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// interruptible makes a command of do. Its context ends at the first SIGINT, SIGTERM or SIGHUP;
// a second SIGINT or SIGTERM exits at once, which is as safe as any other crash.
func (a *app) interruptible(do func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, interrupt := context.WithCancel(cmd.Context())
		defer interrupt()
		// Unless it is caught, SIGPIPE would end a run whose output nobody reads any more.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		signals := make(chan os.Signal, 2)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
		// nohup asks for hang-ups to mean nothing.
		if !signal.Ignored(syscall.SIGHUP) {
			signal.Notify(signals, syscall.SIGHUP)
		}
		go a.watchSignals(signals, interrupt)
		return do(ctx, args)
	}
}

func (a *app) watchSignals(signals <-chan os.Signal, interrupt func()) {
	<-signals
	interrupt()
	for received := range signals {
		// A terminal that closes sends SIGHUP more than once.
		if received != syscall.SIGHUP {
			go func() {
				a.standBack()
				fmt.Fprintln(a.stderr, "\norchd: exiting at once; `orchd resume` continues an unfinished run")
			}()
			time.Sleep(50 * time.Millisecond) // a blocked standard error must not hold the exit up
			os.Exit(int(exitInterrupted))
		}
	}
}
