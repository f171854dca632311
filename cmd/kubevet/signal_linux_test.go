package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const endlessTemplate = `{{ $n := until 9999 }}{{ range $n }}{{ range $n }}{{ range $n }}{{ end }}{{ end }}{{ end }}`

// TestASignalLeavesNothingBehind stops a run while a worker is in a render that never ends.
func TestASignalLeavesNothingBehind(t *testing.T) {
	for signal, wantCode := range map[syscall.Signal]int{syscall.SIGINT: 2, syscall.SIGTERM: 2, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			dir, scratch := t.TempDir(), t.TempDir()
			writeFiles(t, dir, map[string]string{"Chart.yaml": "{apiVersion: v2, name: loop, version: 1.0.0}", "templates/a.yaml": endlessTemplate})
			command := exec.CommandContext(t.Context(), "kubevet", "check", "--offline", "--output", filepath.Join(scratch, "report.txt"))
			command.Dir, command.Env = dir, []string{"TMPDIR=" + scratch, "KUBEVET_CACHE_DIR=" + t.TempDir()}
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			var worker string
			eventually(t, "a worker starts", func() bool {
				lists, _ := filepath.Glob("/proc/[0-9]*/stat")
				for _, list := range lists {
					if _, parent := stateOf(list); parent == command.Process.Pid {
						worker = list
					}
				}
				return worker != ""
			})
			if err := command.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			if err := command.Wait(); command.ProcessState.ExitCode() != wantCode {
				t.Errorf("ended with %v, want exit code %d", err, wantCode)
			}
			eventually(t, "the worker ends", func() bool {
				state, _ := stateOf(worker)
				return state == "" || state == "Z"
			})
			if left, _ := os.ReadDir(scratch); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

// TestASignalEndsARunThatIsStuck stops runs in system calls that know no context, and that would never return.
func TestASignalEndsARunThatIsStuck(t *testing.T) {
	// More than a pipe holds, both as input and once rendered.
	large := "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: " + strings.Repeat("x", 900_000) + "}}\n"
	for _, stage := range []string{"reading", "writing"} {
		t.Run(stage, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			var stderr strings.Builder
			command := exec.CommandContext(ctx, "kubevet", "render", "--offline", "-")
			command.Dir, command.Env, command.Stderr = t.TempDir(), []string{"KUBEVET_CACHE_DIR=" + t.TempDir()}, &stderr
			stdin, inErr := command.StdinPipe()
			stdout, outErr := command.StdoutPipe()
			if err := errors.Join(inErr, outErr, command.Start()); err != nil {
				t.Fatal(err)
			}
			_, err := io.WriteString(stdin, large)
			if stage == "writing" {
				err = errors.Join(err, stdin.Close())
				_, readErr := stdout.Read(make([]byte, 1))
				err = errors.Join(err, readErr)
			}
			if err := errors.Join(err, command.Process.Signal(syscall.SIGTERM)); err != nil {
				t.Fatal(err)
			}
			if err := command.Wait(); command.ProcessState.ExitCode() != 2 || stderr.String() != "kubevet: interrupted\n" {
				t.Errorf("ended with %v and %q, want exit code 2", err, &stderr)
			}
		})
	}
}

// stateOf reads a process's stat file. It gives nothing for one that is gone.
func stateOf(file string) (state string, parent int) {
	text, _ := os.ReadFile(file)
	_, _ = fmt.Sscan(string(text)[strings.LastIndexByte(string(text), ')')+1:], &state, &parent)
	return state, parent
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
