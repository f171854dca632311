// Benchmark times kubevet beside kubeconform, and beside `kustomize build |
// kubeconform` on every core, on inputs that it generates.
//
//	go run ./internal/benchmark [-kubevet PROGRAM] [WORKLOAD...]
//
// It needs kubeconform, kustomize and git on PATH, and no network.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

const runs = 3

// workload is a generated repository and the two shell commands that check it.
type workload struct {
	name       string
	generate   func(dir string) error
	ours, peer string
}

func workloads() []workload {
	const kubeconform = `kubeconform -strict -schema-location '../schemas/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json'`
	pipeline := fmt.Sprintf(`ls -d apps/*/overlays/* | xargs -P %d -I%% sh -c "kustomize build %% | %s"`, runtime.NumCPU(), kubeconform)
	files := func(count int) workload {
		return workload{fmt.Sprintf("%d-files", count), func(dir string) error { return writeFiles(dir, count) }, "kubevet check --plain files", kubeconform + " files"}
	}
	return []workload{
		files(20), files(3000), files(50000),
		{"stream", writeStream, "kubevet check - <stream.txt", kubeconform + " <stream.txt"},
		{"overlays", writeOverlays, "kubevet check", pipeline},
		{"pull-request", writePullRequest, "kubevet check --since HEAD", pipeline},
	}
}

func main() {
	program := flag.String("kubevet", "kubevet", "the `PROGRAM` to time")
	flag.Parse()
	for _, w := range workloads() {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), w.name) {
			continue
		}
		if err := w.measure(*program); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", w.name, err)
			os.Exit(1)
		}
	}
}

func (w workload) measure(program string) (err error) {
	scratch, err := os.MkdirTemp("", "kubevet-benchmark")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	if program, err = exec.LookPath(program); err == nil {
		program, err = filepath.Abs(program)
	}
	dir := filepath.Join(scratch, "repository")
	if err = errors.Join(err, w.generate(dir)); err != nil {
		return err
	}
	ours := fmt.Sprintf("KUBEVET_CACHE_DIR=../cache '%s'%s", program, strings.TrimPrefix(w.ours, "kubevet"))
	if err := writeSchemas(dir, program); err != nil {
		return err
	}
	var times [2][]time.Duration
	for range runs {
		for side, command := range []string{ours, w.peer} {
			start := time.Now()
			out, _ := shell(dir, command) // every workload holds a fault, so both exit with an error
			times[side] = append(times[side], time.Since(start))
			if !strings.Contains(out, faultyField) {
				return fmt.Errorf("%s did not find the fault:\n%.2000s", command, out)
			}
		}
	}
	median := func(side int) float64 { return slices.Sorted(slices.Values(times[side]))[runs/2].Seconds() }
	fmt.Printf("%-13s kubevet %6.3f s   peer %6.3f s   %5.1fx\n", w.name, median(0), median(1), median(1)/median(0))
	return nil
}

func shell(dir, command string) (string, error) {
	process := exec.CommandContext(context.Background(), "sh", "-c", command)
	process.Dir = dir
	out, err := process.CombinedOutput()
	return string(out), err
}

func run(dir, command string) error {
	if out, err := shell(dir, command); err != nil {
		return fmt.Errorf("%s: %w: %s", command, err, out)
	}
	return nil
}
