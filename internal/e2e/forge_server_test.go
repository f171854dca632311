//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kubevet/kubevet/internal/forge/forgetest"
	"github.com/kubevet/kubevet/internal/git/gittest"
)

// gitea is a real Gitea with the repository dev/gitops. dev is a person and bot holds kubevet's token.
type gitea struct {
	t     *testing.T
	env   map[string]string
	clone *gittest.Repo
	// browser is signed in as dev.
	browser *http.Client
}

func startGitea(t *testing.T) *gitea {
	t.Helper()
	// Gitea may run as another user, who cannot enter t.TempDir.
	dir, err := os.MkdirTemp("", "kubevet-gitea")
	if err == nil {
		err = os.Chmod(dir, 0o755)
	}
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || listenErr != nil {
		t.Fatal(err, listenErr)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	_ = listener.Close()
	if output, err := exec.Command(filepath.Join(os.Getenv("E2E_SHARED"), "servers", "gitea-up"), dir, port).CombinedOutput(); err != nil {
		t.Fatalf("gitea-up: %v\n%s", err, output)
	}
	settings, err := os.ReadFile(filepath.Join(dir, "env"))
	if err != nil {
		t.Fatal(err)
	}
	jar, _ := cookiejar.New(nil)
	g := &gitea{t: t, env: map[string]string{}, clone: gittest.At(t, filepath.Join(dir, "clone")), browser: &http.Client{Jar: jar}}
	for field := range strings.FieldsSeq(string(settings)) {
		name, value, _ := strings.Cut(field, "=")
		g.env[name] = value
	}
	pid, err := strconv.Atoi(g.env["GITEA_PID"])
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Kill(pid, syscall.SIGKILL) })
	g.submit("/user/login", "/user/login", url.Values{"user_name": {"dev"}, "password": {g.env["GITEA_PASSWORD"]}})
	return g
}

func (g *gitea) body(response *http.Response, err error) (int, []byte) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		g.t.Fatal(err)
	}
	return response.StatusCode, body
}

// api calls an endpoint, of the repository unless it starts with a slash, with the token of ADMIN (dev) or BOT.
func (g *gitea) api(who, method, path, body string) (int, []byte) {
	g.t.Helper()
	if !strings.HasPrefix(path, "/") {
		path = "/repos/dev/gitops/" + path
	}
	request, err := http.NewRequest(method, g.env["GITEA_API"]+path, strings.NewReader(body))
	if err != nil {
		g.t.Fatal(err)
	}
	request.Header.Set("Authorization", "token "+g.env["GITEA_"+who+"_TOKEN"])
	request.Header.Set("Content-Type", "application/json")
	return g.body(http.DefaultClient.Do(request))
}

func giteaGet[T any](g *gitea, path string) (value T) {
	g.t.Helper()
	status, body := g.api("ADMIN", http.MethodGet, path, "")
	if err := json.Unmarshal(body, &value); err != nil || status != http.StatusOK {
		g.t.Fatalf("GET %s: %d, %v\n%s", path, status, err, body)
	}
	return value
}

func (g *gitea) page(path string) string {
	g.t.Helper()
	_, body := g.body(g.browser.Get(g.env["GITEA_URL"] + path))
	return string(body)
}

// submit sends a form of the page at from, as a browser would.
func (g *gitea) submit(from, to string, form url.Values) {
	g.t.Helper()
	if token := regexp.MustCompile(`name="_csrf" value="([^"]+)"`).FindStringSubmatch(g.page(from)); token != nil {
		form.Set("_csrf", token[1])
	}
	if status, body := g.body(g.browser.PostForm(g.env["GITEA_URL"]+to, form)); status != http.StatusOK {
		g.t.Fatalf("POST %s: %d\n%.500s", to, status, body)
	}
}

// eventually waits for Gitea, which digests a push in the background.
func (g *gitea) eventually(what string, done func() bool) {
	g.t.Helper()
	for range 300 {
		if done() {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	g.t.Fatalf("gave up waiting for %s", what)
}

type giteaPull struct {
	*gitea
	number int
	branch string
}

// open commits base to main, and opens a pull request that commits change. Both are pairs of name and content.
func (g *gitea) open(t *testing.T, base []string, change ...string) *giteaPull {
	t.Helper()
	own := *g
	own.t, own.clone = t, gittest.At(t, g.clone.Dir)
	p := &giteaPull{gitea: &own, branch: strings.ReplaceAll(t.Name(), "/", "-")}
	p.clone.Git("checkout", "-q", "main")
	p.clone.Git("rm", "-rq", "--ignore-unmatch", ".")
	p.clone.Commit(base...)
	p.clone.Git("checkout", "-q", "-b", p.branch)
	p.clone.Commit(change...)
	p.clone.Git("push", "-q", "origin", "main", p.branch)
	p.eventually("the pull request", func() bool {
		status, body := p.api("ADMIN", http.MethodPost, "pulls", fmt.Sprintf(`{"title": "Scale the web app", "head": %q, "base": "main"}`, p.branch))
		var made struct{ Number int }
		_ = json.Unmarshal(body, &made) // a refusal has no number
		p.number = made.Number
		return status == http.StatusCreated
	})
	return p
}

func (p *giteaPull) path(suffix string) string { return fmt.Sprintf("pulls/%d%s", p.number, suffix) }

func (p *giteaPull) push(files ...string) {
	p.t.Helper()
	head := p.clone.Commit(files...)
	p.clone.Git("push", "-qf", "origin", p.branch)
	p.eventually("the push", func() bool {
		return strings.HasPrefix(p.clone.Git("ls-remote", "origin", fmt.Sprintf("refs/pull/%d/head", p.number)), head)
	})
}

// job has the head checked out with depth 1, as Gitea's runner does.
func (p *giteaPull) job() forgetest.Job {
	p.t.Helper()
	_, pull := p.api("ADMIN", http.MethodGet, p.path(""), "")
	head := p.clone.Git("rev-parse", p.branch)
	return forgetest.Job{
		Dir:   p.clone.Checkout(head, 1).Dir,
		Event: slices.Concat([]byte(`{"pull_request":`), bytes.TrimSpace(pull), []byte("}")),
		Env: []string{"GITEA_ACTIONS=true", "GITHUB_API_URL=" + p.env["GITEA_API"], "GITHUB_SERVER_URL=" + p.env["GITEA_URL"],
			"GITHUB_REPOSITORY=dev/gitops", "GITHUB_SHA=" + head, "INPUT_TOKEN=" + p.env["GITEA_BOT_TOKEN"]},
	}
}

func (p *giteaPull) run(env ...string) forgetest.Result {
	p.t.Helper()
	return p.job().Run(p.t, os.Getenv("E2E_KUBEVET"), env...)
}

type giteaComment struct {
	ID       int64
	Body     string
	User     struct{ Login string }
	Path     string
	Position int
	Review   int64 `json:"pull_request_review_id"`
}

type giteaReview struct {
	ID    int64
	State string
}

func (p *giteaPull) reviews() []giteaReview {
	return giteaGet[[]giteaReview](p.gitea, p.path("/reviews"))
}

func (p *giteaPull) conversation() []giteaComment {
	return giteaGet[[]giteaComment](p.gitea, fmt.Sprintf("issues/%d/comments", p.number))
}

func (p *giteaPull) lineComments() []giteaComment {
	var all []giteaComment
	for _, review := range p.reviews() {
		all = append(all, giteaGet[[]giteaComment](p.gitea, p.path(fmt.Sprintf("/reviews/%d/comments", review.ID)))...)
	}
	slices.SortFunc(all, func(a, b giteaComment) int { return int(a.ID - b.ID) })
	return all
}

// want checks the number of comments in the conversation, and each line comment as "user file:line".
func (p *giteaPull) want(conversation int, lineComments ...string) {
	p.t.Helper()
	var got []string
	for _, c := range p.lineComments() {
		got = append(got, fmt.Sprintf("%s %s:%d", c.User.Login, c.Path, c.Position))
	}
	if !slices.Equal(got, lineComments) || len(p.conversation()) != conversation {
		p.t.Fatalf("line comments %q and %d others, want %q and %d", got, len(p.conversation()), lineComments, conversation)
	}
}

// reply answers a line comment through the web page, which files the reply under the same review.
func (p *giteaPull) reply(to giteaComment, text string) {
	p.t.Helper()
	p.submit("/dev/gitops/"+p.path(""), "/dev/gitops/"+p.path("/files/reviews/comments"), url.Values{
		"origin": {"timeline"}, "side": {"proposed"}, "path": {to.Path}, "line": {strconv.Itoa(to.Position)},
		"reply": {fmt.Sprint(to.Review)}, "single_review": {"true"}, "content": {text}, "latest_commit_id": {p.clone.Git("rev-parse", p.branch)},
	})
}
