package render

import (
	"context"
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"time"

	"github.com/kubevet/kubevet/internal/repo"
)

// process is the pool's end of one worker.
type process struct {
	command *exec.Cmd
	jobs    *gob.Encoder
	results *gob.Decoder
	// tree is the view that the worker already has.
	tree *repo.Tree
}

func startProcess() (*process, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.Command(program, WorkerCommand)
	// No token to leak, and no PATH on which kustomize could find git.
	command.Env = []string{"PATH="}
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	return &process{command: command, jobs: gob.NewEncoder(stdin), results: gob.NewDecoder(stdout)}, nil
}

// run does one job. If the worker is lost on it, the result says why and survived is false.
func (p *process) run(ctx context.Context, tree *repo.Tree, next job, timeout time.Duration) (done result, survived bool) {
	if p.tree != tree {
		p.tree, next.View = tree, &view{Root: tree.Root(), Edits: tree.Edits()}
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	spare := context.AfterFunc(limited, p.kill)
	err := p.jobs.Encode(next)
	if err == nil {
		err = p.results.Decode(&done)
	}
	if spare() && err == nil {
		return done, true
	}
	p.stop()
	switch {
	case ctx.Err() != nil:
		done.Problem = unfinished("interrupted")
	case limited.Err() != nil:
		done.Problem = overLimit("the render was stopped after %s; if it needs longer, raise render-timeout", timeout)
	case p.command.ProcessState.ExitCode() == exitOutOfMemory:
		done.Problem = overLimit("the render was stopped at %d MiB of memory", maxHeap>>20)
	default:
		done.Problem = overLimit("the renderer died, most likely of endless recursion or for lack of memory")
	}
	return result{Problem: done.Problem}, false
}

// kill fails only for a process that is already gone.
func (p *process) kill() { _ = p.command.Process.Kill() }

func (p *process) stop() {
	p.kill()
	_ = p.command.Wait() // it reports the kill
}
