package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/forge/forgetest"
	"github.com/kubevet/kubevet/internal/git/gittest"
)

// The pull request renames a faulty file and breaks line 6 of another.
// Meanwhile main has gained a fault, and three lines above that one.
func TestGitHubBaseInEveryCheckout(t *testing.T) {
	withoutGit := func(t *testing.T, job forgetest.Job) forgetest.Job {
		if err := os.RemoveAll(filepath.Join(job.Dir, ".git")); err != nil {
			t.Fatal(err)
		}
		return job
	}
	for name, test := range map[string]struct {
		merge, noGit    bool
		depth, archives int
	}{
		"merge, depth 1":  {merge: true, depth: 1, archives: 1},
		"merge, depth 2":  {merge: true, depth: 2},
		"merge, no git":   {merge: true, depth: 1, archives: 1, noGit: true},
		"head, depth 1":   {depth: 1, archives: 1},
		"head, full":      {},
		"head, no git":    {depth: 1, archives: 1, noGit: true},
		"head, own depth": {depth: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := forgetest.NewGitHub(t, "web.yaml", soundWeb(), "old.yaml", forgetest.Deployment("old", "copies: 1"))
			g.Origin.Git("mv", "old.yaml", "renamed.yaml")
			g.Origin.Commit("web.yaml", faultyWeb())
			g.OnMain("web.yaml", "# one\n# two\n# three\n"+soundWeb(), "other.yaml", forgetest.Deployment("other", "copies: 1"))
			job := g.Job("change", test.depth)
			if test.merge {
				job = g.MergeJob(test.depth)
			}
			if test.noGit {
				job = withoutGit(t, job)
			}
			before := listing(t, job.Dir)
			result := runJob(t, g, job)
			result.Want(t, 1, "web.yaml:6")
			forgetest.Contains(t, result.Log, "web.yaml:6:3: error", "1 new error", "1 existing")
			if g.Count("GET tarball") != test.archives || strings.Contains(result.Log, "approximate") {
				t.Errorf("want %d archives and exact lines, got %q\n%s", test.archives, g.Requests, result.Log)
			}
			if after := listing(t, job.Dir); after != before {
				t.Errorf("the checkout changed from\n%s\nto\n%s", before, after)
			}
		})
	}
}

// listing gives the name, size and date of everything below dir, .git included.
func listing(t *testing.T, dir string) string {
	t.Helper()
	var all strings.Builder
	err := filepath.Walk(dir, func(name string, info os.FileInfo, err error) error {
		if err == nil {
			fmt.Fprintln(&all, name, info.Size(), info.ModTime())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String()
}

func TestGitHubOldFindingsGetNoComment(t *testing.T) {
	t.Parallel()
	old := forgetest.Deployment("old", "copies: 1")
	g := forgetest.NewGitHub(t, "old.yaml", old, "hidden.yaml", faultyWeb(), ".gitattributes", "hidden.yaml export-ignore\n")
	g.Origin.Commit("old.yaml", "# edited\n"+old, "new.yaml", forgetest.Deployment("new", "replicas: 1"))
	job := g.MergeJob(1)
	runJob(t, g, job, "INPUT_DIFF=false").Want(t, 0)
	wantComments(t, g, 0)

	// What an earlier step changed is new, even in a file that archives leave out.
	gittest.At(t, job.Dir).Write("hidden.yaml", forgetest.Deployment("web", "copiez: 3"), "generated.yaml", forgetest.Deployment("generated", "copies: 1"))
	runJob(t, g, job).Want(t, 1, "generated.yaml:6", "hidden.yaml:6")

	runJob(t, g, g.MergeJob(1), "INPUT_ONLY-NEW=false").Want(t, 1, "hidden.yaml:6", "old.yaml:7")
	g.Denied = []string{"contents"}
	result := runJob(t, g, g.MergeJob(1))
	result.Want(t, 1, "hidden.yaml:6", "old.yaml:7")
	forgetest.Contains(t, result.Log, `"contents: read"`)
}

func TestGitHubCheckoutOfTheBaseBranch(t *testing.T) {
	g := faultyPull(t)
	g.OnMain("other.yaml", forgetest.Deployment("other", "copies: 1"))
	result := runJob(t, g, g.Job("main", 0), "GITHUB_EVENT_NAME=pull_request_target")
	result.Want(t, 1, "other.yaml:6")
	forgetest.Contains(t, result.Log, "not the pull request's head")
	wantComments(t, g, 0)
}

func TestGitHubPushEvent(t *testing.T) {
	g := faultyPull(t)
	job := g.Job("change", 1)
	job.Event = []byte(`{"ref": "refs/heads/change"}`)
	result := runJob(t, g, job, "GITHUB_EVENT_NAME=push")
	result.Want(t, 1, "web.yaml:6")
	forgetest.Contains(t, result.Summary, "1 error", "web.yaml:6")
	if len(g.Requests) > 0 {
		t.Errorf("a push needs no API, but asked %q", g.Requests)
	}
}

func TestActionFiles(t *testing.T) {
	g := faultyPull(t)
	g.OnMain("web.yaml", "# one\n"+soundWeb())
	job := g.MergeJob(2)
	read := func(name string) string {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	outputs := runJob(t, g, job).Outputs
	if got := outputs["errors"] + outputs["warnings"] + outputs["resources"]; got != "101" {
		t.Errorf("outputs = %v", outputs)
	}
	forgetest.Contains(t, read(outputs["report"]), `"line": 6`)

	// SARIF is uploaded for the merge commit, so it keeps that commit's lines.
	outputs = runJob(t, g, job, "INPUT_FORMAT=sarif", "INPUT_OUTPUT=out/kubevet.sarif").Outputs
	forgetest.Contains(t, read(filepath.Join(job.Dir, outputs["report"])), `"startLine": 7`)

	outside := t.TempDir()
	for link, destination := range map[string]string{"dir": outside, "file": filepath.Join(outside, "file")} {
		if err := os.Symlink(destination, filepath.Join(job.Dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	runJob(t, g, job, "INPUT_PATH=web.yaml", "INPUT_OUTPUT=file")
	result := runJob(t, g, job, "INPUT_PATH=web.yaml", "INPUT_OUTPUT=dir/report.json")
	forgetest.Contains(t, result.Log, "Could not write the report file")
	if written, _ := os.ReadDir(outside); len(written) > 0 {
		t.Errorf("a link in the checkout led the report outside: %v", written)
	}

	missing := filepath.Join(outside, "no", "such")
	result = runJob(t, g, g.MergeJob(2), "GITHUB_OUTPUT="+missing, "GITHUB_STEP_SUMMARY="+missing, "GITHUB_EVENT_PATH="+missing, "RUNNER_TEMP="+missing)
	result.Want(t, 1, "web.yaml:7")
	forgetest.Contains(t, result.Log, "Could not write the outputs", "Could not write the job summary", "The event cannot be read")
}

func TestGitHubMergeGroup(t *testing.T) {
	t.Parallel()
	g := forgetest.NewGitHub(t, "web.yaml", soundWeb(), "old.yaml", forgetest.Deployment("old", "copies: 1"),
		"hidden.yaml", forgetest.Deployment("hidden", "copies: 1"), ".gitattributes", "hidden.yaml export-ignore\n")
	g.Origin.Commit("web.yaml", faultyWeb())
	for depth, archives := range map[int]int{1: 1, 2: 0} {
		job := g.MergeJob(depth)
		job.Event = fmt.Appendf(nil, `{"merge_group": {"base_sha": %q, "base_ref": "refs/heads/main"}}`, g.Commit("main"))
		runJob(t, g, job, "GITHUB_EVENT_NAME=merge_group").Want(t, 1, "web.yaml:6")
		if g.Count("GET tarball") != archives || g.Writes() > 0 {
			t.Errorf("depth %d: want %d archives and no writes, got %q", depth, archives, g.Requests)
		}
	}
}

func TestGitHubCheckoutInASubfolder(t *testing.T) {
	g := faultyPull(t)
	g.Origin.Commit(".kubevet.yaml", "exclude: [examples]\n", "examples/web.yaml", faultyWeb())
	job, workspace := g.MergeJob(2), t.TempDir()
	tools := gittest.New(t)
	tools.Commit("other.yaml", faultyWeb())
	base := gittest.At(t, g.Job("main", 1).Dir)
	base.Git("remote", "set-url", "origin", "git@github.example.com:Acme/gitops.git")
	for name, dir := range map[string]string{"a-tools": tools.Dir, "base": base.Dir, "src/gitops": job.Dir} {
		if err := os.CopyFS(filepath.Join(workspace, name), os.DirFS(dir)); err != nil {
			t.Fatal(err)
		}
	}
	job.Dir = workspace
	result := runJob(t, g, job)
	result.Want(t, 1, "web.yaml:6")
	forgetest.Contains(t, result.Log, "1 new error")

	// With the commit nowhere, the remote decides. With neither, the whole workspace is checked.
	job.Event = []byte("{}")
	runJob(t, g, job, "GITHUB_SHA=unknown").Want(t, 0)
	forgetest.Contains(t, runJob(t, g, job, "GITHUB_SHA=unknown", "GITHUB_REPOSITORY=acme/other").Log, "a-tools/other.yaml:6")
}
