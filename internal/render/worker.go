package render

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/remote"
	"github.com/kubevet/kubevet/internal/repo"
)

// WorkerCommand is the argument with which the pool starts its own program.
const WorkerCommand = "render-worker"

// What one render may use.
const (
	maxHeap   = 768 << 20
	maxStack  = 64 << 20
	maxOutput = 256 << 20
)

// exitOutOfMemory tells the pool why a worker left.
const exitOutOfMemory = 3

type job struct {
	// View is set when the tree differs from that of the worker's last job.
	View      *view
	Recipe    recipe.Recipe
	Cluster   recipe.Cluster
	Downloads map[remote.Ref]remote.Local
}

type view struct {
	Root  string
	Edits repo.Edits
}

type result struct {
	// Objects holds JSON from kustomize, and Documents YAML from Helm.
	Objects   [][]byte
	Documents []helm.Document
	Trail     Trail
	// Wanted lists downloads without which the render could not go on.
	Wanted  []remote.Ref
	Failure *Failure
}

var errNotDownloaded = errors.New("not downloaded yet")

// Work is the whole life of a worker process. It ends when its input does,
// even in mid-render, so that no worker outlives the pool.
func Work(in io.Reader, out io.Writer) error {
	debug.SetMaxStack(maxStack)
	go watchMemory()
	jobs := make(chan job)
	failed := make(chan error, 1)
	go func() { failed <- serve(jobs, out) }()
	for decoder := gob.NewDecoder(in); ; {
		var next job
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		select {
		case jobs <- next:
		case err := <-failed:
			return err
		}
	}
}

func serve(jobs <-chan job, out io.Writer) error {
	buffered := bufio.NewWriter(out)
	encoder := gob.NewEncoder(buffered)
	var disk, tree *repo.Tree
	for {
		next := <-jobs
		if next.View != nil {
			if disk == nil || disk.Root() != next.View.Root {
				disk = repo.Open(next.View.Root)
			}
			tree = disk.With(next.View.Edits)
		}
		if err := errors.Join(encoder.Encode(next.run(tree)), buffered.Flush()); err != nil {
			return err
		}
	}
}

func watchMemory() {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(25 * time.Millisecond) {
		if metrics.Read(heap); heap[0].Value.Uint64() > maxHeap {
			os.Exit(exitOutOfMemory)
		}
	}
}

func (j job) run(tree *repo.Tree) (done result) {
	defer func() {
		if recover() != nil { // what it says could quote a Secret
			done = result{Failure: &Failure{Message: "the renderer crashes on this input"}}
		}
	}()
	env := helm.Env{Tree: tree, Cluster: j.Cluster, Download: func(ref remote.Ref) (remote.Local, error) {
		local, isThere := j.Downloads[ref]
		if !isThere {
			done.Wanted = append(done.Wanted, ref)
			return local, errNotDownloaded
		}
		return local, nil
	}}
	var err error
	if j.Recipe.Helm != nil {
		var output helm.Output
		output, err = helm.Render(*j.Recipe.Helm, env)
		done.Documents = output.Documents
		done.Trail.addChart(output)
	} else {
		var output kustomize.Output
		output, err = kustomize.Build(*j.Recipe.Kustomize, env)
		done.Objects = output.Resources
		for _, plugin := range output.Plugins {
			done.Trail.LeftOut = append(done.Trail.LeftOut, "the kustomize plugin "+plugin+" was not run")
		}
		for _, chart := range output.Charts {
			done.Trail.addChart(chart)
		}
	}
	if err != nil {
		done.Failure = failureOf(err)
	} else if done.size() > maxOutput {
		done = result{Failure: &Failure{Cause: OverLimit, Message: fmt.Sprintf("the render is larger than %d MiB", maxOutput>>20)}}
	}
	return done
}

func (r result) size() int {
	total := 0
	for _, object := range r.Objects {
		total += len(object)
	}
	for _, document := range r.Documents {
		total += len(document.Text)
	}
	return total
}

func (t *Trail) addChart(chart helm.Output) {
	t.ValuesFiles = append(t.ValuesFiles, chart.ValuesFiles...)
	t.Templates = append(t.Templates, chart.Templates...)
	t.AbsentAPIs = append(t.AbsentAPIs, chart.AbsentAPIs...)
	t.IsRandom = t.IsRandom || chart.Random
	if chart.Partial != "" {
		t.LeftOut = append(t.LeftOut, chart.Partial)
	}
}

func failureOf(err error) *Failure {
	failure := &Failure{Message: err.Error()}
	if build, ok := errors.AsType[*kustomize.BuildError](err); ok {
		failure.Dir, failure.Detail = build.Dir, build.Detail
		if build.NeedsPlugin() {
			failure.Cause = Unsupported
		}
	}
	inflating, inKustomization := errors.AsType[*kustomize.ChartError](err)
	if inKustomization {
		failure.Detail = inflating.Chart
	}
	if chart, ok := errors.AsType[*helm.Error](err); ok {
		failure.ValuePath = chart.ValuePath
		switch {
		case chart.NeedsValues:
			failure.Cause = NeedsValues
		case chart.Rule == finding.Limit:
			failure.Cause = OverLimit
		case chart.Rule == finding.NotChecked:
			failure.Cause = Unsupported
		}
		if chart.File != "" && (!inKustomization || inflating.IsLocal) {
			failure.Place = finding.Place{File: chart.File, Line: chart.Line, Column: chart.Column}
			failure.Message = chart.Message
		}
	}
	switch {
	case errors.Is(err, repo.ErrOutside):
		failure.Cause = Outside
	case errors.Is(err, repo.ErrTooLarge):
		failure.Cause = OverLimit
	}
	return failure
}
