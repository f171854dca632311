package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/forge/forgetest"
)

func TestGitHubShowsWhatAGreenChangeDoes(t *testing.T) {
	t.Parallel()
	web := forgetest.Deployment("web", "replicas: 3")
	g := forgetest.NewGitHub(t, "web.yaml", web)
	g.Origin.Commit("web.yaml", "# a comment\n"+web)
	runJob(t, g, g.MergeJob(1)).Want(t, 0)
	wantComments(t, g, 0)

	g.Origin.Commit("web.yaml", forgetest.Deployment("web", "replicas: 0"))
	runJob(t, g, g.MergeJob(1)).Want(t, 0)
	wantComments(t, g, 1)
	for _, want := range []string{"0 new errors, 0 new warnings, 1 risk", "is scaled to zero", "-  replicas: 3\n+  replicas: 0"} {
		if body := g.Comments[0].Body; !strings.Contains(body, want) {
			t.Errorf("no %q in\n%s", want, body)
		}
	}
}

func TestGitHubHugeDiffFitsInAComment(t *testing.T) {
	t.Parallel()
	const objects = 5000
	maps := func(value string) string {
		var text strings.Builder
		for i := range objects {
			text.WriteString(resource("v1", "ConfigMap", fmt.Sprint("map-", i), fmt.Sprintf("data: {key: %s-%d}", value, i)))
		}
		return text.String()
	}
	g := forgetest.NewGitHub(t, "maps.yaml", maps("old"))
	g.Origin.Commit("maps.yaml", maps("new"))
	file := filepath.Join(t.TempDir(), "report.json")
	runJob(t, g, g.MergeJob(1), "INPUT_OUTPUT="+file).Want(t, 0)
	wantComments(t, g, 1)
	body := g.Comments[0].Body
	if len(body) > 65_536 || !strings.Contains(body, "more changes, listed in the report file") || strings.Count(body, "<details>") != strings.Count(body, "</details>") {
		t.Errorf("a comment of %d bytes ends in\n%s", len(body), body[len(body)-500:])
	}
	var report finding.Report
	if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, &report) != nil || len(report.Diff.Changes) != objects {
		t.Errorf("the report file lacks changes: %v", err)
	}
}
