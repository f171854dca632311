package main

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubevet/kubevet/internal/forge/forgetest"
)

func soundWeb() string  { return forgetest.Deployment("web", "replicas: 2") }
func faultyWeb() string { return forgetest.Deployment("web", "copies: 3") }

// faultyPull is a pull request that breaks line 6 of web.yaml.
func faultyPull(t *testing.T) *forgetest.GitHub {
	t.Helper()
	t.Parallel()
	g := forgetest.NewGitHub(t, "web.yaml", soundWeb())
	g.Origin.Commit("web.yaml", faultyWeb())
	return g
}

// runJob runs the Action, with a fresh record of requests.
func runJob(t *testing.T, g *forgetest.GitHub, job forgetest.Job, env ...string) forgetest.Result {
	t.Helper()
	g.Requests = nil
	result := job.Run(t, "kubevet", env...)
	if text := result.Log + result.Summary; strings.Contains(text, forgetest.Token) || strings.Contains(text, "token=signed") {
		t.Errorf("a credential was printed:\n%s", text)
	}
	return result
}

func wantComments(t *testing.T, g *forgetest.GitHub, n int) {
	t.Helper()
	if len(g.Comments) != n {
		t.Fatalf("%d comments, want %d, after %q", len(g.Comments), n, g.Requests)
	}
}

func faultyFile(findings int) string {
	var documents []string
	for i := range findings {
		documents = append(documents, forgetest.Deployment(fmt.Sprint("web", i), "copies: 1"))
	}
	return strings.Join(documents, "---\n")
}

func TestGitHubLifeOfAFinding(t *testing.T) {
	g := faultyPull(t)
	for range 120 {
		g.Say("dev", "a comment that pushes the summary to the second page")
	}
	result := runJob(t, g, g.MergeJob(1))
	result.Want(t, 1, "web.yaml:6")
	wantComments(t, g, 121)
	summary := g.Comments[120]
	link := "https://github.example.com/acme/gitops/blob/" + g.Commit("change") + "/web.yaml#L6"
	forgetest.Contains(t, summary.Body, "1 new error", link, "--since "+g.Commit("main"))
	forgetest.Contains(t, result.Summary, "1 new error", link)

	runJob(t, g, g.MergeJob(1))
	if g.Writes() > 0 || len(g.CheckRuns) > 0 {
		t.Errorf("a re-run wrote: %q", g.Requests)
	}

	copied := summary.Body
	reply := g.Say("dev", copied)
	g.Say(forgetest.Bot, copied) // as if two runs had raced
	stale := g.MergeJob(1)
	g.Origin.Commit("web.yaml", "# one\n# two\n"+faultyWeb())
	runJob(t, g, g.MergeJob(1)).Want(t, 1, "web.yaml:8")
	wantComments(t, g, 122)
	forgetest.Contains(t, summary.Body, "web.yaml#L8")

	g.Origin.Commit("web.yaml", forgetest.Deployment("web", "replicas: 3"))
	runJob(t, g, g.MergeJob(1)).Want(t, 0)
	runJob(t, g, stale).Want(t, 1, "web.yaml:6")
	wantComments(t, g, 122)
	forgetest.Contains(t, summary.Body, "✅", "0 new errors")
	if reply.Body != copied {
		t.Errorf("a person's comment was changed to %s", reply.Body)
	}
}

func TestGitHubSeveralSteps(t *testing.T) {
	g := faultyPull(t)
	g.Origin.Commit("a/web.yaml", faultyWeb(), "b/web.yaml", faultyWeb())
	job := g.MergeJob(2)
	steps := []string{"INPUT_PATH=a", "INPUT_PATH=b", "INPUT_TARGET=a", "GITHUB_JOB=other", "INPUT_COMMENT-ID=prod"}
	for _, step := range append(steps, steps...) {
		runJob(t, g, job, step)
	}
	runJob(t, g, job, "INPUT_COMMENT=false")
	wantComments(t, g, len(steps))
	if g.Count("GET issues") > 0 {
		t.Errorf("comments are off, yet it asked: %q", g.Requests)
	}
	forgetest.Contains(t, g.Comments[0].Body, "kubevet `a`: 1 new error", "a/web.yaml:6")
	forgetest.Contains(t, g.Comments[1].Body, "kubevet `b`: 1 new error", "b/web.yaml:6")
}

func TestGitHubCommentsSurviveChangesToTheWorkflow(t *testing.T) {
	g := faultyPull(t)
	job := g.MergeJob(2)
	// GITHUB_ACTION before and after an upgrade on GitHub, and after an added step on Gitea.
	for _, action := range []string{"__registry_kubevet_v1", "__registry_kubevet_v2", "1", "2"} {
		variables := filepath.Join(t.TempDir(), "env")
		runJob(t, g, job, "GITHUB_ACTION="+action, "GITHUB_ENV="+variables)
		// A second step of the job differs only in an input that does not name it.
		handedOn, err := os.ReadFile(variables)
		if err != nil {
			t.Fatal(err)
		}
		runJob(t, g, job, append(strings.Fields(string(handedOn)), "GITHUB_ACTION="+action+"_2", "INPUT_FAIL-ON=warning")...)
		wantComments(t, g, 2)
	}
}

func TestGitHubThousandFindings(t *testing.T) {
	g := faultyPull(t)
	g.Origin.Commit("all.yaml", faultyFile(999))
	job := g.MergeJob(1)
	result := runJob(t, g, job)
	wantComments(t, g, 1)
	shown := map[string]int{}
	for _, place := range result.Annotated("error") {
		shown[place]++
	}
	if len(shown) != 10 || len(g.CheckRuns) != 1 || g.CheckRuns[0].HeadSHA != g.Commit("change") {
		t.Fatalf("%d annotations and %d check runs, want 10 and one on the head", len(shown), len(g.CheckRuns))
	}
	annotations := g.CheckRuns[0].Output.Annotations
	for _, a := range annotations {
		shown[fmt.Sprint(a.Path, ":", a.Line)]++
	}
	if len(shown) != 1000 || len(annotations) != 990 || result.Outputs["errors"] != "1000" || len(result.Summary) > 1<<20 {
		t.Errorf("%d places in 10 + %d annotations; outputs %v", len(shown), len(annotations), result.Outputs)
	}
	if runJob(t, g, job); g.Writes() > 0 {
		t.Errorf("a re-run wrote: %q", g.Requests)
	}
	// The same commit with other settings: an empty run hides the annotations.
	runJob(t, g, job, "INPUT_SKIP=Deployment").Want(t, 0)
	if len(g.CheckRuns) != 2 || len(g.CheckRuns[1].Output.Annotations) > 0 {
		t.Errorf("the annotations were not withdrawn: %q", g.Requests)
	}
}

// failing answers the first so many requests of a method in the fake's place.
func failing(method string, times, status int, message string, header ...string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != method || times == 0 {
			return false
		}
		times--
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		forgetest.Refuse(w, status, message)
		return true
	}
}

func TestGitHubTroubleLosesNothing(t *testing.T) {
	inAnHour := fmt.Sprint(time.Now().Add(time.Hour).Unix())
	for name, test := range map[string]struct {
		fault           func(http.ResponseWriter, *http.Request) bool
		denied          []string
		env             string
		says            string
		posts, comments int
	}{
		"fork":            {denied: []string{"pull-requests", "checks"}, says: `needs "pull-requests: write"`, posts: 1},
		"no checks":       {denied: []string{"checks"}, says: `needs "checks: write"`, posts: 1, comments: 1},
		"no token":        {env: "INPUT_TOKEN=", says: "the token input is empty"},
		"expired token":   {env: "INPUT_TOKEN=expired", says: "401 Unauthorized"},
		"failed post":     {fault: failing("POST", 1, 502, "echo "+forgetest.Token), says: "502 Bad Gateway: echo ***", posts: 1},
		"flaky reads":     {fault: failing("GET", 2, 503, ""), posts: 1, comments: 1},
		"short 429":       {fault: failing("POST", 1, 429, "", "Retry-After", "1"), posts: 2, comments: 1},
		"short 403":       {fault: failing("POST", 1, 403, "", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "1"), posts: 2, comments: 1},
		"endless limit":   {fault: failing("POST", 99, 429, "", "Retry-After", "0"), says: "rate limit", posts: 3},
		"long 429":        {fault: failing("POST", 1, 429, "", "Retry-After", "3600"), says: "rate limit that lasts 1h", posts: 1},
		"long 403":        {fault: failing("POST", 1, 403, "", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", inAnHour), says: "rate limit", posts: 1},
		"login page":      {fault: func(w http.ResponseWriter, _ *http.Request) bool { fmt.Fprint(w, "<html>"); return true }, says: "Could not update"},
		"redirected post": {fault: failing("POST", 1, 307, "", "Location", "/elsewhere"), says: "307", posts: 1},
	} {
		t.Run(name, func(t *testing.T) {
			g := faultyPull(t)
			g.Origin.Commit("all.yaml", faultyFile(11))
			g.Fault, g.Denied = test.fault, test.denied
			result := runJob(t, g, g.MergeJob(2), cmp.Or(test.env, "UNUSED="))
			if result.Exit != 1 || len(result.Annotated("error")) != 10 ||
				strings.Count(result.Log, "[unknown-field]") != 12 || strings.Count(result.Summary, "`unknown-field`") != 12 {
				t.Errorf("exit %d; want 1, with all 12 findings in the log and the job summary:\n%s", result.Exit, result.Log)
			}
			forgetest.Contains(t, result.Log, test.says)
			if hasNotes := strings.Contains(result.Summary, "**Notes**"); hasNotes != (test.says != "") {
				t.Errorf("the job summary should have notes just when there was trouble:\n%s", result.Summary)
			}
			if wantComments(t, g, test.comments); g.Count("POST issues") != test.posts || g.Count("POST /elsewhere") > 0 {
				t.Errorf("want %d posts of the summary, got %q", test.posts, g.Requests)
			}
		})
	}
}

func TestGitHubCheckRunIsNotAppendedToTwice(t *testing.T) {
	g := faultyPull(t)
	g.Origin.Commit("all.yaml", faultyFile(119))
	g.Fault = failing("PATCH", 1, 502, "")
	job := g.MergeJob(2)
	if runJob(t, g, job); g.Count("PATCH") != 1 {
		t.Errorf("an update that may have been carried out was sent again: %q", g.Requests)
	}
	if runJob(t, g, job); len(g.CheckRuns) != 2 || len(g.CheckRuns[1].Output.Annotations) != 110 {
		t.Errorf("the next run should replace the unfinished check run: %q", g.Requests)
	}
}

func TestGitHubOutage(t *testing.T) {
	g := faultyPull(t)
	g.Close()
	result := runJob(t, g, g.MergeJob(1))
	result.Want(t, 1, "web.yaml:6")
	forgetest.Contains(t, result.Log, "fetch-depth: 0", "Could not update the summary comment")
}

func TestGitHubTokenGoesOnlyToTheAPI(t *testing.T) {
	g := faultyPull(t)
	var asked sync.Map
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.URL.Path, true)
		if strings.Contains(fmt.Sprint(r.URL, r.Header), forgetest.Token) {
			t.Errorf("%s got the token", r.URL)
		}
		http.NotFound(w, r)
	}))
	defer other.Close()
	g.Origin.Commit("remote/kustomization.yaml", "resources: ["+other.URL+"/base.yaml]\n")
	g.Fault = func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/pulls/7") {
			http.Redirect(w, r, other.URL+"/moved", http.StatusMovedPermanently)
			return true
		}
		if r.FormValue("page") == "1" {
			w.Header().Set("Link", "<"+other.URL+`/next>; rel="next"`)
		}
		return false
	}
	g.Say("dev", "fills the first page")
	runJob(t, g, g.MergeJob(1), "KUBEVET_OFFLINE=false")
	wantComments(t, g, 2)
	forgetest.Contains(t, g.Comments[1].Body, "Could not finish")
	for path, want := range map[string]bool{"/base.yaml": true, "/moved": true, "/next": false} {
		if _, got := asked.Load(path); got != want {
			t.Errorf("asked for %s: %v, want %v", path, got, want)
		}
	}

	// Without an API address there is no default one to fall back on.
	if result := runJob(t, g, g.MergeJob(1), "GITHUB_API_URL=", "INPUT_PATH=web.yaml"); len(g.Requests) > 0 || !strings.Contains(result.Log, "GITHUB_API_URL") {
		t.Errorf("requests %q\n%s", g.Requests, result.Log)
	}
}

func TestGitHubTextStaysText(t *testing.T) {
	g := faultyPull(t)
	field := `"@dev #1 ` + "`" + ` </details>\n::error::forged ##[error]forged \e[2J": 1`
	g.Origin.Commit("web.yaml", soundWeb(), "::warning::@dev #1,line=9\n::error ##[x].yaml", forgetest.Deployment("odd", field))
	result := runJob(t, g, g.MergeJob(1))
	commands := regexp.MustCompile(`(?m)^\s*::.*|##\[|\x1b`).FindAllString(result.Log, -1)
	if len(commands) != 1 || !strings.HasPrefix(commands[0], "::error file=%3A%3Awarning%3A%3A@dev #1%2Cline=9") {
		t.Errorf("want just the finding's annotation, got %q", commands)
	}
	wantComments(t, g, 1)
	prose := regexp.MustCompile("(?s:```diff.*?\n```\n\n</details>)|<code>[^<]*</code>|`` .*? ``|`[^`\n]*`|#L6|^<!--.*|###").ReplaceAllString(g.Comments[0].Body, "")
	if active := regexp.MustCompile("[@#]|</details>").FindString(prose); active != "" {
		t.Errorf("%q is outside code in\n%s", active, g.Comments[0].Body)
	}
}
