package render

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	kjson "sigs.k8s.io/json"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/helm"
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
	requestsPerWorker = 4
)

// Pool renders kustomizations and charts. It is safe for concurrent use.
type Pool struct {
	store   *remote.Store
	timeout time.Duration
	// idle holds one entry for each worker that is free; nil stands for one not yet started.
	idle chan *process
	// resources makes identical output one object, to be kept and validated once.
	resources parallel.Memo[[sha256.Size]byte, decoded]
}

type decoded struct {
	items []Item
	fault *manifest.Problem
}

// NewPool returns a pool that starts its workers as they are needed.
func NewPool(store *remote.Store, timeout time.Duration) *Pool {
	pool := &Pool{store: store, timeout: timeout, idle: make(chan *process, min(runtime.GOMAXPROCS(0), maxWorkers))}
	for range cap(pool.idle) {
		pool.idle <- nil
	}
	return pool
}

// Width is how many requests at once keep the workers busy while others download.
func (p *Pool) Width() int { return requestsPerWorker * cap(p.idle) }

// Close waits for the renders under way and stops the workers.
func (p *Pool) Close() {
	for range cap(p.idle) {
		if worker := <-p.idle; worker != nil {
			worker.stop()
		}
	}
}

// Request is one render.
type Request struct {
	Tree    *repo.Tree
	Recipe  recipe.Recipe
	Cluster recipe.Cluster
	// Remote lists downloads that it is known to need, which spares it a false start.
	Remote []remote.Ref
	// Vet runs once those are there, and can call the render off.
	Vet func() *Failure
}

// Render builds a kustomization or a chart.
func (p *Pool) Render(ctx context.Context, request Request) *Output {
	next := job{Recipe: request.Recipe, Cluster: request.Cluster, Downloads: map[remote.Ref]remote.Local{}}
	wanted := request.Remote
	for round := range maxRounds {
		if failure := p.download(ctx, wanted, next.Downloads); failure != nil {
			if round > 0 && len(request.Remote) > 0 {
				failure.Remote = request.Remote[0] // the one at fault is not written in the repository
			}
			return &Output{Failure: failure}
		}
		if round == 0 && request.Vet != nil {
			if failure := request.Vet(); failure != nil {
				return &Output{Failure: failure}
			}
		}
		done := p.run(ctx, request.Tree, next)
		if wanted = done.Wanted; len(wanted) == 0 {
			return p.decode(done)
		}
	}
	return &Output{Failure: &Failure{Cause: OverLimit, Message: fmt.Sprintf("remote bases are nested more than %d deep", maxRounds)}}
}

func (p *Pool) download(ctx context.Context, refs []remote.Ref, into map[remote.Ref]remote.Local) *Failure {
	type outcome struct {
		local remote.Local
		err   error
	}
	outcomes := parallel.MapN(downloadsAtOnce, refs, func(ref remote.Ref) outcome {
		local, err := p.store.Get(ctx, ref)
		return outcome{local, err}
	})
	for i, got := range outcomes {
		switch {
		case errors.Is(got.err, fetch.ErrOffline) || errors.Is(got.err, remote.ErrUnsupported):
			return &Failure{Cause: Unsupported, Message: got.err.Error(), Remote: refs[i]}
		case got.err != nil:
			return &Failure{Cause: DownloadFailed, Message: got.err.Error(), Remote: refs[i]}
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
		return result{Failure: &Failure{Cause: Aborted, Message: "cannot start a renderer: " + err.Error()}}
	}
	done, survived := worker.run(ctx, tree, next, p.timeout)
	if !survived {
		worker = nil
	}
	return done
}

func (p *Pool) decode(done result) *Output {
	output := &Output{Failure: done.Failure, Trail: done.Trail}
	if done.Failure != nil {
		return output
	}
	var items []Item
	for _, object := range done.Objects {
		one := p.resources.Get(sha256.Sum256(object), func() decoded { return decodeObject(object) })
		if one.fault != nil {
			return &Output{Failure: &Failure{Cause: OverLimit, Message: one.fault.Message}}
		}
		items = append(items, one.items...)
	}
	for _, document := range done.Documents {
		one := p.resources.Get(sha256.Sum256(document.Text), func() decoded { return decodeDocument(document.Text) })
		if one.fault != nil {
			output.Failure = unreadableOutput(document, one.fault)
			return output
		}
		for _, item := range one.items {
			item.Template = document.Template
			items = append(items, item)
		}
	}
	for some := range slices.Chunk(items, documentsPerBatch) {
		output.Batches = append(output.Batches, func() Batch { return Batch{Items: some} })
	}
	return output
}

func decodeObject(data []byte) decoded {
	var object map[string]any
	if kjson.UnmarshalCaseSensitivePreserveInts(data, &object) != nil {
		return decoded{fault: &manifest.Problem{Message: "a rendered resource is nested too deeply to be read"}}
	}
	return decoded{items: []Item{{Resource: manifest.NewResource(object)}}}
}

func decodeDocument(text []byte) decoded {
	var one decoded
	for _, document := range manifest.Parse(text) {
		if document.Broken != nil {
			return decoded{fault: document.Broken}
		}
		resources := document.Resources()
		for _, resource := range resources {
			item := Item{Resource: resource}
			if len(resources) == 1 {
				item.Repeated = document.Repeated
			}
			one.items = append(one.items, item)
		}
	}
	return one
}

func unreadableOutput(document helm.Document, fault *manifest.Problem) *Failure {
	failure := &Failure{Message: fmt.Sprintf("the output of %s cannot be read: %s", document.Source, fault.Message)}
	failure.File = document.Template
	if fault.Rule == finding.Limit {
		failure.Cause = OverLimit
	}
	return failure
}
