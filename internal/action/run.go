// Package action is what a run needs from a GitHub or Gitea Actions job, and
// what it hands back. A Run is opened before the check, gives the base of a
// pull request, and publishes the finished report. Trouble with the forge or
// with the runner's files is reported, but never changes the verdict.
package action

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/kubevet/kubevet/internal/config"
	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/forge"
	"github.com/kubevet/kubevet/internal/report"
)

// Run is one step of a job.
type Run struct {
	env            map[string]string
	stdout, stderr io.Writer
	settings       config.Settings
	event          event
	// api is nil when there is none to ask, and pull also when there is no pull request.
	api  *forge.Repository
	pull *forge.Pull
	// checkout is set by locate.
	checkout *checkout
}

// event is the part of the webhook payload that matters here.
type event struct {
	PullRequest *struct {
		Number     int
		Head, Base struct{ SHA, Ref string }
		// MergeBase is Gitea's.
		MergeBase string `json:"merge_base"`
	} `json:"pull_request"`
	MergeGroup *struct {
		BaseSHA string `json:"base_sha"`
		BaseRef string `json:"base_ref"`
	} `json:"merge_group"`
	Number     int
	Repository struct {
		HTMLURL       string `json:"html_url"`
		CloneURL      string `json:"clone_url"`
		SSHURL        string `json:"ssh_url"`
		DefaultBranch string `json:"default_branch"`
	}
}

// Open reads the job's environment.
func Open(environ []string, stdout, stderr io.Writer) *Run {
	r := &Run{env: map[string]string{}, stdout: stdout, stderr: stderr}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		r.env[name] = value
	}
	if name := r.env["GITHUB_EVENT_PATH"]; name != "" {
		payload, err := os.ReadFile(name)
		if err == nil {
			err = json.Unmarshal(payload, &r.event)
		}
		if err != nil {
			r.event = event{}
			r.log(fmt.Sprintf("The event cannot be read, so this run is not treated as a pull request: %v.", err))
		}
	}
	return r
}

// Configure takes the settings, which Base and Publish need. It makes no request.
func (r *Run) Configure(settings config.Settings) error {
	r.settings = settings
	// There is no default for the API: it could send a Gitea token to GitHub.
	api, repository := r.env["GITHUB_API_URL"], r.env["GITHUB_REPOSITORY"]
	if api == "" || repository == "" {
		return nil
	}
	roots, err := fetch.TrustedRoots(settings.CAFile)
	if err != nil {
		return fmt.Errorf("ca-file: %w", err)
	}
	// The forge is reached directly or through HTTPS_PROXY, never through an artifact proxy.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}}
	r.api = forge.NewRepository(forge.Options{API: api, Token: settings.Token, Repository: repository, Gitea: r.isGitea(), Transport: transport})
	if pr := r.event.PullRequest; pr != nil {
		r.pull = r.api.Pull(cmp.Or(pr.Number, r.event.Number), pr.Head.SHA)
	}
	return nil
}

// isGitea is true for Forgejo too. Both runners also claim to be GitHub's.
func (r *Run) isGitea() bool {
	return r.env["GITEA_ACTIONS"] == "true" || r.env["FORGEJO_ACTIONS"] == "true" ||
		strings.HasSuffix(strings.TrimRight(r.env["GITHUB_API_URL"], "/"), "/api/v1")
}

// Repository returns the URLs of this repository, and the names of the branches
// that the change is bound for: the default one and the pull request's base.
func (r *Run) Repository() (urls, branches []string) {
	urls = []string{r.event.Repository.HTMLURL, r.event.Repository.CloneURL, r.event.Repository.SSHURL, r.serverURL()}
	branches = []string{r.event.Repository.DefaultBranch, r.env["GITHUB_BASE_REF"]}
	if pr := r.event.PullRequest; pr != nil {
		branches = append(branches, pr.Base.Ref)
	} else if group := r.event.MergeGroup; group != nil {
		branches = append(branches, strings.TrimPrefix(group.BaseRef, "refs/heads/"))
	} else if pushed, isBranch := strings.CutPrefix(r.env["GITHUB_REF"], "refs/heads/"); isBranch {
		branches = append(branches, pushed)
	}
	return distinct(urls), distinct(branches)
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.DeleteFunc(slices.Compact(texts), func(text string) bool { return text == "" })
}

// serverURL is the repository's address as the runner knows it, which on Gitea may be an internal one.
func (r *Run) serverURL() string {
	server, repository := r.env["GITHUB_SERVER_URL"], r.env["GITHUB_REPOSITORY"]
	if server == "" || repository == "" {
		return ""
	}
	address, _ := url.JoinPath(server, repository) // empty if the server's is no URL
	return address
}

// stepID tells this step from every other on the same pull request. It leaves out the
// config file's content, since editing that must not orphan the comments made so far, and
// GITHUB_ACTION, which holds the image's tag on GitHub and the step's index on Gitea.
func (r *Run) stepID() string {
	if r.settings.CommentID != "" {
		return r.settings.CommentID
	}
	return r.likeSteps() + r.env[r.likeSteps()]
}

// likeSteps names the variable in which the steps of a job that have the same inputs count themselves.
func (r *Run) likeSteps() string {
	parts := []string{r.env["GITHUB_WORKFLOW"], r.env["GITHUB_JOB"], r.settings.ConfigFile}
	// The jobs of a matrix share all of the above.
	for _, name := range []string{"PATH", "TARGET", "INCLUDE", "KUBERNETES-VERSION"} {
		parts = append(parts, strings.TrimSpace(cmp.Or(r.env["INPUT_"+name], r.env["KUBEVET_"+strings.ReplaceAll(name, "-", "_")])))
	}
	return fmt.Sprintf("_KUBEVET_STEPS_%.6X", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// countStep tells the job's later steps that this one has run.
func (r *Run) countStep() error {
	if r.settings.CommentID != "" {
		return nil
	}
	before, _ := strconv.Atoi(r.env[r.likeSteps()]) // it is not set for the first
	return r.appendTo("GITHUB_ENV", fmt.Sprintf("%s=%d\n", r.likeSteps(), before+1))
}

// stepName is what readers see of stepID.
func (r *Run) stepName() string {
	if r.settings.CommentID != "" {
		return r.settings.CommentID
	}
	names := slices.DeleteFunc(slices.Clone(r.settings.Paths), func(path string) bool { return path == "." })
	if !r.settings.FromFile("target") {
		names = append(names, r.settings.Targets...)
	}
	return strings.Join(names, " ")
}

func (r *Run) log(text string) { fmt.Fprintln(r.stderr, "kubevet: "+report.Plain(text)) }
