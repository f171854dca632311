//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// syncScenario is a repository of one or two commits, in the form that label-syncs reads and writes.
type syncScenario struct {
	ID      string            `json:"id"`
	Files   map[string]string `json:"files"`
	Change  map[string]string `json:"change,omitempty"`
	Outcome string            `json:"outcome,omitempty"`
	Message string            `json:"message,omitempty"`
	// Want is "syncs", or the rule of the error that says why not.
	Want string `json:"want"`
}

const scenarioRepository = "https://git.example.com/team/gitops.git"

// scenarioFiles returns one commit of a scenario: its plain lines, and those that start with mark.
func scenarioFiles(t *testing.T, name, text, mark string) map[string]string {
	t.Helper()
	var kept strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(text, "NAME", name)) {
		if line, isMarked := strings.CutPrefix(line, mark); isMarked || !strings.ContainsAny(line[:1], "<>") {
			kept.WriteString(line)
		}
	}
	documents := strings.Split(kept.String(), "---\n")
	spec := overlay(objectOf(t, "{project: default, source: {repoURL: '"+scenarioRepository+"', path: app, targetRevision: main}, "+
		"destination: {server: 'https://kubernetes.default.svc', namespace: "+name+"}, syncPolicy: {automated: {prune: true}}}"), objectOf(t, documents[0]))
	policy := manifest.Get[map[string]any](spec, "syncPolicy")
	policy["syncOptions"] = append(manifest.Get[[]any](policy, "syncOptions"), "CreateNamespace=true")
	application, _ := json.Marshal(map[string]any{"apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
		"metadata": map[string]any{"name": name, "namespace": "argocd"}, "spec": spec})
	files := map[string]string{"argocd/application.yaml": string(application)}
	for _, document := range documents[1:] {
		if strings.Contains(document, "kind: AppProject") {
			files["argocd/project.yaml"] = document
		} else {
			files["app/all.yaml"] += "---\n" + document
		}
	}
	return files
}

// labelSyncs runs the scenarios on a real Argo CD in a network namespace of its own, so that any number can run side by side.
func labelSyncs(t *testing.T, scenarios []syncScenario) map[string]syncScenario {
	t.Helper()
	dir := t.TempDir()
	in, out := filepath.Join(dir, "in.jsonl"), filepath.Join(dir, "out.jsonl")
	var lines []byte
	for _, scenario := range scenarios {
		line, _ := json.Marshal(scenario)
		lines = append(append(lines, line...), '\n')
	}
	if err := os.WriteFile(in, lines, 0o666); err != nil {
		t.Fatal(err)
	}
	command := exec.Command("unshare", "-n", "sh", "-c", `ip link set lo up && exec "$@"`, "sh", filepath.Join(os.Getenv("E2E_SHARED"), "servers", "label-syncs"), in, out)
	command.Env = append(os.Environ(), "RUNS=1")
	output, err := command.CombinedOutput()
	if t.Logf("label-syncs:\n%s", output); err == nil {
		lines, err = os.ReadFile(out)
	}
	if err != nil {
		t.Fatal(err)
	}
	labelled := map[string]syncScenario{}
	for line := range bytes.Lines(lines) {
		var scenario syncScenario
		if err := json.Unmarshal(line, &scenario); err != nil {
			t.Fatal(err)
		}
		// The git daemon drops some connections when many come at once, which is no verdict.
		if !strings.Contains(scenario.Message, "failed to list refs") && !strings.Contains(scenario.Message, "connection reset") {
			labelled[scenario.ID] = scenario
		}
	}
	return labelled
}

// newErrors returns the errors that the scenario's last commit brings.
func (s syncScenario) newErrors(t *testing.T) []finding.Finding {
	t.Helper()
	dir, arguments := t.TempDir(), []string{"--repo-url", scenarioRepository}
	write := func(files map[string]string) {
		for name, text := range files {
			path := filepath.Join(dir, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
				t.Fatal(err)
			}
		}
	}
	if write(s.Files); s.Change != nil {
		commitAll(t, dir)
		write(s.Change)
		arguments = append(arguments, "--since", "HEAD")
	}
	found := slices.Concat(slices.Collect(maps.Values(errorsByFile(t, dir, arguments...)))...)
	return slices.DeleteFunc(found, func(one finding.Finding) bool { return one.Status == finding.Existing })
}

func TestSyncsAgreeWithArgoCD(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/syncs.txtar")
	if err != nil {
		t.Fatal(err)
	}
	var waiting []syncScenario
	for _, file := range archive.Files {
		name, want, _ := strings.Cut(file.Name, " ")
		scenario := syncScenario{ID: name, Want: want, Files: scenarioFiles(t, name, string(file.Data), "<")}
		if change := scenarioFiles(t, name, string(file.Data), ">"); !maps.Equal(change, scenario.Files) {
			scenario.Change = change
		}
		waiting = append(waiting, scenario)
	}
	for round := 0; round < 3 && len(waiting) > 0; round++ {
		labelled := labelSyncs(t, waiting)
		waiting = slices.DeleteFunc(waiting, func(scenario syncScenario) bool {
			actual, isLabelled := labelled[scenario.ID]
			if isLabelled {
				t.Run(scenario.ID, actual.compare)
			}
			return isLabelled
		})
	}
	for _, scenario := range waiting {
		t.Errorf("Argo CD gave no verdict on %s", scenario.ID)
	}
}

func (s syncScenario) compare(t *testing.T) {
	if (s.Outcome == "syncs") != (s.Want == "syncs") {
		t.Errorf("want %s, but Argo CD says %s: %s", s.Want, s.Outcome, s.Message)
	}
	found := s.newErrors(t)
	if s.Want != "syncs" && len(found) == 0 {
		t.Errorf("missed: %s", s.Message)
	}
	for _, one := range found {
		if string(one.Rule) != s.Want {
			t.Errorf("want %s, got %s:%d [%s] %s", s.Want, one.File, one.Line, one.Rule, one.Message)
		}
	}
}
