// Kubevet checks that a cluster will accept what a GitOps repository deploys.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/kubevet/kubevet/internal/cli"
	_ "github.com/kubevet/kubevet/internal/memory" // paces the garbage collector
)

// cleanupTime is how long a run has after a signal to stop its workers and remove its files.
const cleanupTime = 2 * time.Second

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop() // a second signal ends the process at once
		// Parsers, validators and a read of standard input cannot be interrupted, so do not wait for them.
		time.Sleep(cleanupTime)
		time.AfterFunc(time.Second, func() { os.Exit(2) }) // even if nobody reads standard error
		fmt.Fprintln(os.Stderr, "kubevet: interrupted")
		os.Exit(2)
	})
	os.Exit(cli.Run(ctx, cli.Process{Args: os.Args[1:], Environ: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}))
}
