//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubevet/kubevet/internal/forge/forgetest"
)

func TestGitea(t *testing.T) {
	g := startGitea(t)
	for name, scenario := range map[string]func(*testing.T, *gitea){
		"life":      giteaLifeOfAFinding,
		"unreplied": giteaUnansweredComments,
		"base":      giteaBase,
		"steps":     giteaSeveralSteps,
		"pending":   giteaPendingReviews,
		"outage":    giteaOutage,
		"thousand":  giteaThousandFindings,
		"text":      giteaTextStaysText,
		"bump":      giteaChartBump,
		"overlays":  giteaBaseEdit,
		"deletion":  giteaDeletion,
	} {
		t.Run(name, func(t *testing.T) { scenario(t, g) })
	}
}

func soundWeb() string  { return forgetest.Deployment("web", "replicas: 2") }
func faultyWeb() string { return forgetest.Deployment("web", "replica: 3") }

// through puts a proxy before the API, and returns the variable that leads there and a count of writes.
func (g *gitea) through(intercept func(*http.Response)) (string, *atomic.Int32) {
	target, _ := url.Parse(g.env["GITEA_URL"])
	proxy, writes := httputil.NewSingleHostReverseProxy(target), new(atomic.Int32)
	proxy.ModifyResponse = func(response *http.Response) error {
		if response.Request.Method != http.MethodGet {
			writes.Add(1)
		}
		intercept(response)
		return nil
	}
	server := httptest.NewServer(proxy)
	g.t.Cleanup(server.Close)
	return "GITHUB_API_URL=" + server.URL + "/api/v1", writes
}

func (p *giteaPull) wantRerunToWriteNothing() {
	p.t.Helper()
	api, writes := p.through(func(*http.Response) {})
	if result := p.run(api); writes.Load() > 0 || strings.Contains(result.Log, "Could not") {
		p.t.Fatalf("a re-run made %d writes\n%s", writes.Load(), result.Log)
	}
}

func giteaLifeOfAFinding(t *testing.T, g *gitea) {
	p := g.open(t, []string{"web.yaml", soundWeb()}, "web.yaml", faultyWeb())
	p.run().Want(t, 1, "web.yaml:6")
	p.want(1, "bot web.yaml:6")
	forgetest.Contains(t, p.lineComments()[0].Body, `unknown field "replica"`, "```diff\n-  replica: 3\n+  replicas: 3\n```")
	forgetest.Contains(t, p.conversation()[0].Body, "1 new error", "/src/commit/"+p.clone.Git("rev-parse", "HEAD")+"/web.yaml#L6", "kubevet check")
	forgetest.Contains(t, p.page("/dev/gitops/"+p.path("/files")), "kubevet error:")
	p.wantRerunToWriteNothing()

	p.reply(p.lineComments()[0], "Thanks, will fix.")
	p.push("web.yaml", "# one\n# two\n"+faultyWeb())
	p.run().Want(t, 1, "web.yaml:8")
	p.want(1, "bot web.yaml:6", "dev web.yaml:6")
	forgetest.Contains(t, p.lineComments()[0].Body, "moved to [`web.yaml:8`]")
	p.wantRerunToWriteNothing()

	p.push("web.yaml", forgetest.Deployment("web", "replicas: 3"))
	p.run().Want(t, 0)
	p.want(1, "bot web.yaml:6", "dev web.yaml:6")
	forgetest.Contains(t, p.lineComments()[0].Body, "No longer reported")
	forgetest.Contains(t, p.lineComments()[1].Body, "Thanks, will fix.")
	forgetest.Contains(t, p.conversation()[0].Body, "✅", "0 new errors")
	p.wantRerunToWriteNothing()

	p.push("web.yaml", faultyWeb())
	p.run().Want(t, 1, "web.yaml:6")
	p.want(1, "bot web.yaml:6", "dev web.yaml:6")
	if body := p.lineComments()[0].Body; strings.Contains(body, "No longer") {
		t.Errorf("the fault is back, but its comment says: %s", body)
	}
}

func giteaUnansweredComments(t *testing.T, g *gitea) {
	p := g.open(t, []string{"my web.yaml", soundWeb()}, "my web.yaml", "# sound\n"+soundWeb())
	p.run().Want(t, 0)
	p.want(0)

	p.push("my web.yaml", faultyWeb())
	stale := p.job()
	p.run().Want(t, 1, "my web.yaml:6")
	p.push("my web.yaml", "# one\n"+faultyWeb())
	p.run().Want(t, 1, "my web.yaml:7")
	p.want(1, "bot my web.yaml:7")

	p.push("my web.yaml", soundWeb())
	p.run().Want(t, 0)
	late := stale.Run(t, os.Getenv("E2E_KUBEVET"))
	late.Want(t, 1, "my web.yaml:6")
	forgetest.Contains(t, late.Log, "has a newer commit")
	p.want(1)
	if reviews := p.reviews(); len(reviews) > 0 {
		t.Errorf("empty reviews are left: %v", reviews)
	}
}

func giteaBase(t *testing.T, g *gitea) {
	p := g.open(t, []string{"old.yaml", forgetest.Deployment("old", "replica: 1"), "web.yaml", soundWeb()}, "README.md", "text\n")
	p.clone.Git("mv", "old.yaml", "renamed.yaml")
	p.push()
	result := p.run()
	result.Want(t, 0)
	forgetest.Contains(t, result.Log, "1 existing")
	p.want(0)

	// What main gains is not the pull request's fault, even once it is merged in.
	p.clone.Git("checkout", "-q", "main")
	p.clone.Commit("other.yaml", forgetest.Deployment("other", "replica: 1"))
	p.clone.Git("push", "-q", "origin", "main")
	p.clone.Git("checkout", "-q", p.branch)
	p.run().Want(t, 0)
	p.clone.Git("merge", "-q", "--no-edit", "main")
	p.push()
	p.eventually("the new merge base", func() bool {
		return giteaGet[struct {
			MergeBase string `json:"merge_base"`
		}](p.gitea, p.path("")).MergeBase == p.clone.Git("rev-parse", "main")
	})
	p.run().Want(t, 0)

	// Findings outside the diff go to the summary alone.
	result = p.run("INPUT_ONLY-NEW=false")
	result.Want(t, 1, "other.yaml:6", "renamed.yaml:6")
	p.want(1)
	forgetest.Contains(t, p.conversation()[0].Body, "/other.yaml#L6", "/renamed.yaml#L6")
}

func giteaSeveralSteps(t *testing.T, g *gitea) {
	p := g.open(t, nil, "a/web.yaml", faultyWeb(), "b/web.yaml", faultyWeb())
	p.run("INPUT_PATH=a").Want(t, 1, "a/web.yaml:6")
	p.run("INPUT_PATH=b").Want(t, 1, "b/web.yaml:6")
	p.want(2, "bot a/web.yaml:6", "bot b/web.yaml:6")

	copied := p.conversation()[0].Body
	p.api("ADMIN", http.MethodPost, fmt.Sprintf("issues/%d/comments", p.number), fmt.Sprintf(`{"body": %q}`, copied))
	p.push("a/web.yaml", soundWeb())
	p.run("INPUT_PATH=a").Want(t, 0)
	p.want(3, "bot b/web.yaml:6")
	if all := p.conversation(); !strings.Contains(all[0].Body, "✅") || !strings.Contains(all[1].Body, "❌") || all[2].Body != copied {
		t.Errorf("only the first summary should have changed: %v", all)
	}
}

func giteaPendingReviews(t *testing.T, g *gitea) {
	p := g.open(t, nil, "web.yaml", faultyWeb())
	const comment = `"comments": [{"path": "web.yaml", "new_position": 1, "body": "my own thought"}]`
	// An unknown commit leaves a pending review behind, which fails all later ones.
	p.api("BOT", http.MethodPost, p.path("/reviews"), `{"event": "COMMENT", "commit_id": "`+strings.Repeat("1", 40)+`", `+comment+`}`)
	if reviews := p.reviews(); len(reviews) != 1 || reviews[0].State != "PENDING" {
		t.Fatalf("want one pending review to start from, got %v", reviews)
	}
	p.run().Want(t, 1, "web.yaml:6")
	p.want(1, "bot web.yaml:6")

	p.api("BOT", http.MethodPost, p.path("/reviews"), `{"body": "draft", `+comment+`}`)
	p.push("second.yaml", forgetest.Deployment("second", "replica: 1"))
	forgetest.Contains(t, p.run().Log, "review in draft")
	if reviews := p.reviews(); len(reviews) != 2 || reviews[1].State != "PENDING" {
		t.Errorf("the draft should be untouched, got %v", reviews)
	}
}

func giteaOutage(t *testing.T, g *gitea) {
	p := g.open(t, nil, "web.yaml", faultyWeb())
	// Each post is carried out, but a gateway says that it failed.
	api, _ := p.through(func(response *http.Response) {
		if response.Request.Method == http.MethodPost {
			response.StatusCode = http.StatusBadGateway
		}
	})
	result := p.run(api)
	result.Want(t, 1, "web.yaml:6")
	forgetest.Contains(t, result.Log, "502 Bad Gateway")
	p.want(1, "bot web.yaml:6")
	p.wantRerunToWriteNothing()

	result = p.run("INPUT_TOKEN=expired")
	result.Want(t, 1, "web.yaml:6")
	forgetest.Contains(t, result.Summary, `unknown field "replica"`, "write:issue")
}

func giteaThousandFindings(t *testing.T, g *gitea) {
	var documents []string
	for i := range 1000 {
		documents = append(documents, forgetest.Deployment(fmt.Sprint("web", i), "replica: 1"))
	}
	p := g.open(t, nil, "all.yaml", strings.Join(documents, "---\n"))
	result := p.run()
	if got := strings.Count(result.Log, "[unknown-field]"); result.Exit != 1 || got != 1000 {
		t.Errorf("exit %d with %d findings in the log", result.Exit, got)
	}
	summary := p.conversation()[0].Body
	if len(p.lineComments()) != 50 || len(p.reviews()) != 1 || len(summary) > 65535 {
		t.Errorf("%d line comments in %d reviews, and a summary of %d bytes", len(p.lineComments()), len(p.reviews()), len(summary))
	}
	forgetest.Contains(t, summary, "1000 new errors", "more, listed in the report file")
	p.wantRerunToWriteNothing()
}

func giteaTextStaysText(t *testing.T, g *gitea) {
	const name = "@dev #1 `x` <b>é ::error ##[group].yaml"
	field := `"@dev #1 !1 dev/gitops#1 ` + "` ``` " + `</details><img src=x> [a](http://example.com) $x$ :smile:": 1`
	p := g.open(t, nil, name, forgetest.Deployment("web", field))
	p.run()
	p.want(1, "bot "+name+":6")
	for _, body := range []string{p.conversation()[0].Body, p.lineComments()[0].Body} {
		_, html := p.api("ADMIN", http.MethodPost, "/markdown", fmt.Sprintf(`{"Mode": "comment", "Context": "/dev/gitops", "Text": %q}`, body))
		forgetest.Contains(t, string(html), "@dev #1 !1 dev/gitops#1", "&lt;/details&gt;&lt;img", "$x$ :smile:")
		active := regexp.MustCompile(`<(a|img|b|details)\b[^>]*>`).FindAllString(string(html), -1)
		if strings.Contains(body, "What this changes") {
			active = slices.Delete(active, slices.Index(active, "<details>"), slices.Index(active, "<details>")+1) // the diff's own
		}
		if active = slices.DeleteFunc(active, func(tag string) bool { return strings.Contains(tag, "/src/commit/") }); len(active) > 0 {
			t.Errorf("%q in\n%s", active, html)
		}
	}
	isReferenced := func() bool {
		_, timeline := p.api("ADMIN", http.MethodGet, "issues/1/timeline", "")
		return strings.Contains(string(timeline), `"type":"comment_ref"`)
	}
	if isReferenced() {
		t.Error("kubevet's comments made a reference to #1")
	}
	p.api("BOT", http.MethodPost, fmt.Sprintf("issues/%d/comments", p.number), `{"body": "see #1"}`)
	if !isReferenced() {
		t.Error("a bare #1 should make one, or the check above proves nothing")
	}
}
