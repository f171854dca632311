package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/forge/forgetest"
)

func misspeltWeb() string { return forgetest.Deployment("web", "replica: 3 # ```") }

func wantSuggestions(t *testing.T, g *forgetest.GitHub, want ...string) {
	t.Helper()
	var got []string
	for _, c := range g.ReviewComments {
		got = append(got, fmt.Sprintf("%s:%d-%d", c.Path, c.StartLine, c.Line))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("review comments at %q, want %q, after %q", got, want, g.Requests)
	}
}

func TestGitHubLifeOfASuggestion(t *testing.T) {
	t.Parallel()
	g := forgetest.NewGitHub(t, "web.yaml", soundWeb())
	misplaced := strings.Replace(forgetest.Deployment("api", "paused: true"), "    spec:", "    minReadySeconds: 5\n    spec:", 1)
	g.Origin.Commit("web.yaml", misspeltWeb(), "api.yaml", misplaced, "db.yaml", forgetest.Deployment("db", "copies: 1"))
	g.OnMain("web.yaml", "# so the merge has other lines\n"+soundWeb())
	runJob(t, g, g.MergeJob(1)).Want(t, 1, "db.yaml:6")
	wantSuggestions(t, g, "api.yaml:12-16", "web.yaml:0-6")
	if g.Count("POST pulls/7/reviews") != 1 {
		t.Errorf("want one review, got %q", g.Requests)
	}
	forgetest.Contains(t, g.ReviewComments[1].Body, `unknown field "replica"`, "````suggestion\n  replicas: 3 # ```\n````")
	forgetest.Contains(t, g.Comments[0].Body, "3 new errors")

	if runJob(t, g, g.MergeJob(1)).Want(t, 1, "db.yaml:6"); g.Writes() > 0 {
		t.Errorf("a re-run wrote: %q", g.Requests)
	}
	g.Origin.Commit("api.yaml", "# moves the lines\n"+misplaced, "db.yaml", forgetest.Deployment("db", "replicas: 1"))
	runJob(t, g, g.MergeJob(2)).Want(t, 1)
	wantSuggestions(t, g, "api.yaml:12-16", "web.yaml:0-6")

	for _, c := range g.ReviewComments {
		g.CommitSuggestion(c)
	}
	runJob(t, g, g.MergeJob(1)).Want(t, 0)
	wantSuggestions(t, g, "api.yaml:12-16", "web.yaml:0-6")
}

func TestGitHubWithdrawsUnansweredSuggestions(t *testing.T) {
	g := faultyPull(t)
	g.Origin.Commit("web.yaml", misspeltWeb(), "api.yaml", forgetest.Deployment("api", "replica: 1"))
	job := g.MergeJob(2)
	runJob(t, g, job).Want(t, 1)
	g.Reply(g.ReviewComments[0], "dev", "On purpose.")
	runJob(t, g, job, "INPUT_SKIP=Deployment").Want(t, 0)
	wantSuggestions(t, g, "api.yaml:0-6", "api.yaml:0-6")
}

func TestGitHubSuggestsOnlyInsideAHunk(t *testing.T) {
	t.Parallel()
	g := forgetest.NewGitHub(t, "web.yaml", soundWeb(), "old.yaml", forgetest.Deployment("old", "replica: 1"))
	// This fix starts in the hunk and ends below it.
	g.Origin.Commit("web.yaml", strings.Replace(soundWeb(), "  template:\n", "  template:\n    paused: true\n", 1), "new.yaml", forgetest.Deployment("new", "replica: 1"))
	result := runJob(t, g, g.MergeJob(2), "INPUT_ONLY-NEW=false")
	result.Want(t, 1, "old.yaml:6", "web.yaml:10")
	wantSuggestions(t, g, "new.yaml:0-6")
	if strings.Count(result.Log, "fix: --fix") != 3 {
		t.Errorf("all three should have a fix:\n%s", result.Log)
	}

	// Had one of them been sent, the whole review would have been refused.
	job := g.MergeJob(2)
	for lines, want := range map[string]int{`"line": 10`: http.StatusOK, `"line": 1`: 422, `"start_side": "RIGHT", "start_line": 10, "line": 16`: 422} {
		body := fmt.Sprintf(`{"event": "COMMENT", "body": "a", "commit_id": %q, "comments": [{"path": "web.yaml", "side": "RIGHT", "body": "b", %s}]}`, g.Commit("change"), lines)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, strings.TrimPrefix(job.Env[0], "GITHUB_API_URL=")+"/repos/acme/gitops/pulls/7/reviews", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Authorization", "Bearer "+forgetest.Token)
		answer, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if answer.Body.Close(); answer.StatusCode != want {
			t.Errorf("%s: status %d, want %d", lines, answer.StatusCode, want)
		}
	}
}

func TestGitHubAnnotatesWhatItCannotSuggest(t *testing.T) {
	for name, test := range map[string]struct {
		fault     func(http.ResponseWriter, *http.Request) bool
		denied    []string
		env, says string
	}{
		"fork":         {denied: []string{"pull-requests"}, says: `needs "pull-requests: write"`},
		"refused":      {fault: failing("POST", 1, 422, "Line could not be resolved"), says: "Could not post the fixes as suggestions"},
		"comments off": {env: "INPUT_COMMENT=false"},
		"no token":     {env: "INPUT_TOKEN=", says: "the token input is empty"},
	} {
		t.Run(name, func(t *testing.T) {
			g := faultyPull(t)
			g.Origin.Commit("web.yaml", misspeltWeb())
			g.Fault, g.Denied = test.fault, test.denied
			result := runJob(t, g, g.MergeJob(2), strings.Fields(test.env)...)
			result.Want(t, 1, "web.yaml:6")
			wantSuggestions(t, g)
			forgetest.Contains(t, result.Log, test.says)
		})
	}
}
