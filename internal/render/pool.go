package render

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"time"

	kjson "sigs.k8s.io/json"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/remote"
	"github.com/kubevet/kubevet/internal/repo"
)

const (
	// maxWorkers bounds memory on machines with many processors.
	maxWorkers = 16
	// maxRounds bounds how deep remote bases may name further ones.
	maxRounds         = 32
	downloadsAtOnce   = 8
	requestsPerWorker = 8
)

// Pool runs jobs in worker processes. It is safe for concurrent use.
type Pool struct {
	store   *remote.Store
	timeout time.Duration
	// idle holds one entry for each worker that is free; nil stands for one not yet started.
	idle chan *process
	// resources makes identical output one object, to be kept and validated once.
	resources parallel.Memo[[sha256.Size]byte, decoded]
	checkouts parallel.Memo[recipe.Repository, checkout]
}

// NewPool returns a pool that starts its workers as they are needed.
func NewPool(store *remote.Store, timeout time.Duration) *Pool {
	pool := &Pool{store: store, timeout: timeout, idle: make(chan *process, min(runtime.GOMAXPROCS(0), maxWorkers))}
	for range cap(pool.idle) {
		pool.idle <- nil
	}
	return pool
}

// Close waits for the renders under way and stops the workers.
func (p *Pool) Close() {
	for range cap(p.idle) {
		if worker := <-p.idle; worker != nil {
			worker.stop()
		}
	}
}

// build renders a kustomization or a chart. wanted lists downloads that it is known to need, which spares it a false start.
func (p *Pool) build(ctx context.Context, tree *repo.Tree, next job, wanted []remote.Ref) result {
	next.Downloads = map[remote.Ref]remote.Local{}
	written := wanted
	var reads []string
	p.startAhead()
	for round := range maxRounds {
		if problem := p.download(ctx, wanted, next.Downloads); problem != nil {
			if round > 0 && len(written) > 0 {
				problem.Clue = clueTo(written[0]) // the one at fault is not written in the repository
			}
			return result{Problem: problem, Trail: Trail{Reads: reads}}
		}
		done := p.run(ctx, tree, next)
		if wanted, reads = done.Wanted, done.Trail.Reads; len(wanted) == 0 {
			return done
		}
	}
	return result{Problem: overLimit("remote bases are nested more than %d deep", maxRounds)}
}

// startAhead lets a worker start up while its job's downloads arrive.
func (p *Pool) startAhead() {
	select {
	case worker := <-p.idle:
		if worker == nil {
			worker, _ = startProcess() // run tries again, and reports it
		}
		p.idle <- worker
	default:
	}
}

// expand runs an ApplicationSet, and again for as long as its generators ask for more repositories.
func (p *Pool) expand(ctx context.Context, tree *repo.Tree, request []byte, checkout func(recipe.Repository) unpacked) (expansion argocd.Expansion) {
	next := job{Set: request, Checkouts: map[recipe.Repository]unpacked{}}
	done := p.run(ctx, tree, next)
	for round := 0; len(done.WantedCheckouts) > 0 && round < maxRounds; round++ {
		for i, there := range parallel.MapN(downloadsAtOnce, done.WantedCheckouts, checkout) {
			next.Checkouts[done.WantedCheckouts[i]] = there
		}
		done = p.run(ctx, tree, next)
	}
	if done.Problem == nil && kjson.UnmarshalCaseSensitivePreserveInts(done.Objects[0], &expansion) != nil {
		done.Problem = overLimit("a generated Application is nested too deeply to be read")
	}
	if done.Problem != nil {
		done.Problem.Path = manifest.Keys("spec")
		return argocd.Expansion{Problems: []manifest.Problem{*done.Problem}}
	}
	return expansion
}

func overLimit(format string, arguments ...any) *manifest.Problem {
	return &manifest.Problem{Severity: finding.Error, Rule: finding.Limit, Message: fmt.Sprintf(format, arguments...)}
}

// unfinished is the problem of work that should have been done and was not.
func unfinished(message string) *manifest.Problem {
	return &manifest.Problem{Severity: finding.Notice, Rule: finding.NotChecked, Message: message, Unfinished: true}
}

func clueTo(ref remote.Ref) string { return ref.URL + ref.Chart.Name }

func (p *Pool) download(ctx context.Context, refs []remote.Ref, into map[remote.Ref]remote.Local) *manifest.Problem {
	type outcome struct {
		local remote.Local
		err   error
	}
	outcomes := parallel.MapN(downloadsAtOnce, refs, func(ref remote.Ref) outcome {
		local, err := p.store.Get(ctx, ref)
		return outcome{local, err}
	})
	for i, got := range outcomes {
		if got.err != nil {
			problem := unfinished(got.err.Error())
			problem.Clue, problem.Unfinished = clueTo(refs[i]), !errors.Is(got.err, fetch.ErrOffline) && !errors.Is(got.err, remote.ErrUnsupported)
			return problem
		}
		into[refs[i]] = got.local
	}
	return nil
}

func (p *Pool) run(ctx context.Context, tree *repo.Tree, next job) result {
	worker := <-p.idle
	defer func() { p.idle <- worker }()
	err := ctx.Err()
	if worker == nil && err == nil {
		worker, err = startProcess()
	}
	if err != nil {
		return result{Problem: unfinished("cannot start a renderer: " + err.Error())}
	}
	done, survived := worker.run(ctx, tree, next, p.timeout)
	if !survived {
		worker = nil
	}
	return done
}
