// Package forgetest stands in for the two ends of an Action: the runner that
// starts it, and GitHub's API.
package forgetest

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Job is one run of the Action.
type Job struct {
	// Dir is the checkout.
	Dir string
	// Event is the payload, as JSON.
	Event json.RawMessage
	Env   []string
}

// Result is what a job left behind.
type Result struct {
	Exit int
	// Log holds both streams.
	Log, Summary string
	Outputs      map[string]string
}

// Run runs `kubevet action`. The variables in env beat all others.
func (j Job) Run(t testing.TB, kubevet string, env ...string) Result {
	t.Helper()
	temp := t.TempDir()
	if err := os.WriteFile(filepath.Join(temp, "event.json"), j.Event, 0o644); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), kubevet, "action")
	command.Dir = j.Dir
	command.Env = slices.Concat([]string{
		"GITHUB_ACTIONS=true", "GITHUB_EVENT_NAME=pull_request", "GITHUB_WORKSPACE=" + j.Dir, "RUNNER_TEMP=" + temp,
		"GITHUB_EVENT_PATH=" + filepath.Join(temp, "event.json"), "GITHUB_OUTPUT=" + filepath.Join(temp, "output"),
		"GITHUB_STEP_SUMMARY=" + filepath.Join(temp, "summary"), "KUBEVET_CACHE_DIR=" + filepath.Join(temp, "cache"), "KUBEVET_OFFLINE=true",
	}, j.Env, env)
	log, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	// Tests that need these files find them empty if they are missing.
	summary, _ := os.ReadFile(filepath.Join(temp, "summary"))
	outputs, _ := os.ReadFile(filepath.Join(temp, "output"))
	result := Result{Exit: command.ProcessState.ExitCode(), Log: string(log), Summary: string(summary), Outputs: map[string]string{}}
	for line := range strings.Lines(string(outputs)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		result.Outputs[name] = value
	}
	return result
}

// Annotated gives the file:line of each annotation of a severity.
func (r Result) Annotated(severity string) []string {
	var places []string
	for _, match := range regexp.MustCompile(`(?m)^::`+severity+` file=([^,]*),line=(\d+)`).FindAllStringSubmatch(r.Log, -1) {
		places = append(places, match[1]+":"+match[2])
	}
	return places
}

// Want checks the exit code, and the places of the error annotations.
func (r Result) Want(t testing.TB, exit int, places ...string) {
	t.Helper()
	if got := r.Annotated("error"); r.Exit != exit || !slices.Equal(got, places) {
		t.Fatalf("exit %d with errors at %q, want %d with %q\n%s", r.Exit, got, exit, places, r.Log)
	}
}

// Contains checks that text holds each of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.4000s", part, text)
		}
	}
}

// Deployment gives a sound Deployment whose sixth line is replicas, unless that is replaced by a slip.
func Deployment(name, replicas string) string {
	return strings.NewReplacer("NAME", name, "REPLICAS", replicas).Replace(`apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
spec:
  REPLICAS
  selector:
    matchLabels: {app: NAME}
  template:
    metadata:
      labels: {app: NAME}
    spec:
      containers:
        - name: app
          image: registry.example.com/app:1.4.2
`)
}
