package forgetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/kubevet/kubevet/internal/git/gittest"
)

// Token is the job token that the fake accepts.
const Token = "ghs_0123456789fake"

// Bot is the user that Token acts as.
const Bot = "github-actions[bot]"

// GitHub serves pull request 7 of acme/gitops, from the branch "change" into
// "main" of Origin, and refuses what GitHub's documentation says it refuses.
// Its fields may be used between jobs.
type GitHub struct {
	Origin    *gittest.Repo
	Comments  []*Comment
	CheckRuns []*CheckRun
	// ReviewComments have the lines that they were posted on.
	ReviewComments []*ReviewComment
	// Requests holds the method and path of each request of the last job.
	Requests []string
	// Denied lists the permissions that the token lacks: contents, pull-requests or checks.
	Denied []string
	// Fault may answer a request instead, and then returns true.
	Fault func(http.ResponseWriter, *http.Request) bool

	t          testing.TB
	api, files *httptest.Server
	mutex      sync.Mutex
	lastID     int64
}

// Comment is a comment in the pull request's conversation.
type Comment struct {
	ID   int64  `json:"id"`
	Body string `json:"body"`
	User struct {
		Login string `json:"login"`
	} `json:"user"`
}

// CheckRun is a check run with all the annotations that were added to it.
type CheckRun struct {
	ID         int64  `json:"id"`
	Name       string `json:"name"`
	HeadSHA    string `json:"head_sha"`
	ExternalID string `json:"external_id"`
	Output     struct {
		Title       string       `json:"title"`
		Summary     string       `json:"summary"`
		Annotations []Annotation `json:"annotations"`
	} `json:"output"`
}

// Annotation is one of a check run.
type Annotation struct {
	Path  string `json:"path"`
	Line  int    `json:"start_line"`
	Level string `json:"annotation_level"`
}

// NewGitHub commits files, given as pairs of name and content, to main, and leaves Origin on the branch "change".
func NewGitHub(t testing.TB, files ...string) *GitHub {
	t.Helper()
	g := &GitHub{Origin: gittest.New(t), t: t}
	g.Origin.Commit(files...)
	g.Origin.Git("checkout", "-q", "-b", "change")
	g.api = httptest.NewServer(g.routes())
	// Archives come from another server, which must never see the token.
	g.files = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("the token followed a redirect to %s", r.URL.Path)
		}
		_, _ = w.Write(g.Origin.Output("archive", "--format=tar.gz", "--prefix=acme-gitops-1234567/", r.URL.Path[1:]))
	}))
	t.Cleanup(g.api.Close)
	t.Cleanup(g.files.Close)
	return g
}

// OnMain commits files to main, behind the pull request's back.
func (g *GitHub) OnMain(files ...string) {
	g.Origin.Git("checkout", "-q", "main")
	g.Origin.Commit(files...)
	g.Origin.Git("checkout", "-q", "change")
}

// MergeJob is a job on the merge commit, which actions/checkout takes by default, with depth 1.
func (g *GitHub) MergeJob(depth int) Job {
	return g.Job(g.merge(), depth)
}

func (g *GitHub) merge() string {
	tree := g.Origin.Git("merge-tree", "--write-tree", "main", "change")
	merge := g.Origin.Git("commit-tree", tree, "-p", "main", "-p", "change", "-m", "merge")
	g.Origin.Git("update-ref", "refs/pull/7/merge", merge)
	return merge
}

// Job is a job of the pull request that has checked out ref.
func (g *GitHub) Job(ref string, depth int) Job {
	event := fmt.Sprintf(`{"number": 7, "pull_request": {"number": 7, "head": {"sha": %q, "ref": "change"}, "base": {"sha": %q, "ref": "main"}},
		"repository": {"html_url": "https://github.example.com/acme/gitops", "default_branch": "main"}}`, g.Commit("change"), g.Commit("main"))
	return Job{
		Dir:   g.Origin.Checkout(g.Commit(ref), depth).Dir,
		Event: json.RawMessage(event),
		Env:   []string{"GITHUB_API_URL=" + g.api.URL, "GITHUB_REPOSITORY=acme/gitops", "GITHUB_SHA=" + g.Commit(ref), "INPUT_TOKEN=" + Token},
	}
}

// Commit gives the commit of a branch.
func (g *GitHub) Commit(ref string) string { return g.Origin.Git("rev-parse", ref) }

// Say adds a comment.
func (g *GitHub) Say(login, body string) *Comment {
	g.lastID++
	comment := &Comment{ID: g.lastID, Body: body}
	comment.User.Login = login
	g.Comments = append(g.Comments, comment)
	return comment
}

// Count counts the requests that start with any of the prefixes, such as "GET tarball".
func (g *GitHub) Count(prefixes ...string) int {
	n := 0
	for _, request := range g.Requests {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(request, prefix) }) {
			n++
		}
	}
	return n
}

// Writes counts the requests that change something.
func (g *GitHub) Writes() int { return g.Count("POST", "PATCH", "DELETE") }

// Close takes the API off the network.
func (g *GitHub) Close() { g.api.Close() }

// Refuse answers as GitHub does when it will not do something.
func Refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, map[string]string{"message": message})
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client will miss it
}

func (g *GitHub) routes() http.Handler {
	const prefix = "/repos/acme/gitops/"
	mux := http.NewServeMux()
	route := func(method, path, permission string, handle http.HandlerFunc) {
		mux.HandleFunc(method+" "+prefix+path, func(w http.ResponseWriter, r *http.Request) {
			if slices.Contains(g.Denied, permission) || method != http.MethodGet && r.Header.Get("Authorization") == "" {
				Refuse(w, http.StatusForbidden, "Resource not accessible by integration")
			} else {
				handle(w, r)
			}
		})
	}
	mux.HandleFunc("GET /user", func(w http.ResponseWriter, _ *http.Request) {
		Refuse(w, http.StatusForbidden, "Resource not accessible by integration")
	})
	g.routeContents(route)
	route("GET", "issues/7/comments", "", func(w http.ResponseWriter, r *http.Request) { page(w, r, g.Comments) })
	route("POST", "issues/7/comments", "pull-requests", g.writeComment)
	route("PATCH", "issues/comments/{id}", "pull-requests", g.writeComment)
	route("DELETE", "issues/comments/{id}", "pull-requests", func(w http.ResponseWriter, r *http.Request) {
		g.Comments = slices.DeleteFunc(g.Comments, func(c *Comment) bool { return fmt.Sprint(c.ID) == r.PathValue("id") })
		w.WriteHeader(http.StatusNoContent)
	})
	g.routeReviews(route)
	route("GET", "commits/{sha}/check-runs", "", g.latestCheckRun)
	route("POST", "check-runs", "checks", g.writeCheckRun)
	route("PATCH", "check-runs/{id}", "checks", g.writeCheckRun)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		g.Requests = append(g.Requests, r.Method+" "+strings.TrimPrefix(r.URL.Path, prefix))
		switch authorization := r.Header.Get("Authorization"); {
		case g.Fault != nil && g.Fault(w, r):
		case authorization != "" && authorization != "Bearer "+Token:
			Refuse(w, http.StatusUnauthorized, "Bad credentials")
		case r.Method != http.MethodGet && g.Writes() > 80:
			Refuse(w, http.StatusForbidden, "You have exceeded a secondary rate limit")
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// page gives 30 items, or as many as asked up to 100.
func page[T any](w http.ResponseWriter, r *http.Request, all []T) {
	number, _ := strconv.Atoi(r.FormValue("page"))
	size, _ := strconv.Atoi(r.FormValue("per_page"))
	number, size = max(number, 1), min(cmp.Or(size, 30), 100)
	if number*size < len(all) {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?per_page=%d&page=%d>; rel="next"`, r.Host, r.URL.Path, size, number+1))
	}
	reply(w, http.StatusOK, append([]T{}, all[min((number-1)*size, len(all)):min(number*size, len(all))]...))
}

func (g *GitHub) writeComment(w http.ResponseWriter, r *http.Request) {
	var sent Comment
	if err := json.NewDecoder(r.Body).Decode(&sent); err != nil || sent.Body == "" || utf8.RuneCountInString(sent.Body) > 65536 {
		Refuse(w, http.StatusUnprocessableEntity, "Body is missing or too long (maximum is 65536 characters)")
		return
	}
	if r.Method == http.MethodPost {
		reply(w, http.StatusCreated, g.Say(Bot, sent.Body))
		return
	}
	i := slices.IndexFunc(g.Comments, func(c *Comment) bool { return fmt.Sprint(c.ID) == r.PathValue("id") })
	if i < 0 {
		Refuse(w, http.StatusNotFound, "Not Found")
		return
	}
	g.Comments[i].Body = sent.Body
	reply(w, http.StatusOK, g.Comments[i])
}

func (g *GitHub) latestCheckRun(w http.ResponseWriter, r *http.Request) {
	latest := []*CheckRun{}
	for _, run := range g.CheckRuns {
		if run.HeadSHA == r.PathValue("sha") && run.Name == r.FormValue("check_name") {
			latest = []*CheckRun{run}
		}
	}
	reply(w, http.StatusOK, map[string][]*CheckRun{"check_runs": latest})
}

func (g *GitHub) writeCheckRun(w http.ResponseWriter, r *http.Request) {
	sent := &CheckRun{}
	err := json.NewDecoder(r.Body).Decode(sent)
	output := sent.Output
	if err != nil || len(output.Annotations) > 50 || output.Title == "" || output.Summary == "" || len(output.Summary) > 65535 ||
		r.Method == http.MethodPost && (sent.Name == "" || sent.HeadSHA == "") ||
		slices.ContainsFunc(output.Annotations, func(a Annotation) bool {
			return a.Path == "" || a.Line < 1 || !slices.Contains([]string{"notice", "warning", "failure"}, a.Level)
		}) {
		Refuse(w, http.StatusUnprocessableEntity, "Invalid request")
		return
	}
	if r.Method == http.MethodPost {
		g.CheckRuns = append(g.CheckRuns, sent)
		sent.ID = int64(len(g.CheckRuns))
		reply(w, http.StatusCreated, sent)
		return
	}
	id, _ := strconv.Atoi(r.PathValue("id"))
	run := g.CheckRuns[id-1]
	run.ExternalID = cmp.Or(sent.ExternalID, run.ExternalID)
	run.Output.Annotations = append(run.Output.Annotations, output.Annotations...)
	reply(w, http.StatusOK, run)
}
