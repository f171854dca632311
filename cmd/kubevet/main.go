// Kubevet checks that a cluster will accept what a GitOps repository deploys.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/kubevet/kubevet/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(cli.Run(ctx, cli.Process{Args: os.Args[1:], Environ: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}))
}
