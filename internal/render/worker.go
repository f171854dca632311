package render

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/recent"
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
	var disk *repo.Tree
	var index *inputs.Index
	cache := new(recent.Cache)
	for {
		next := <-jobs
		if next.View != nil {
			if disk == nil || disk.Root() != next.View.Root {
				disk = repo.Open(next.View.Root)
			}
			index = inputs.NewIndex(disk.With(next.View.Edits), nil, nil)
		}
		if err := errors.Join(encoder.Encode(next.run(index.Tree, index.Files, cache)), buffered.Flush()); err != nil {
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
