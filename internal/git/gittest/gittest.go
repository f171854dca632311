// Package gittest builds repositories for tests with the real git program.
package gittest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// Repo is a working tree. Its methods fail the test on any error.
type Repo struct {
	Dir string
	t   testing.TB
}

// New makes an empty repository on the branch main.
func New(t testing.TB) *Repo {
	t.Helper()
	r := At(t, t.TempDir())
	r.Git("init", "-q", "-b", "main", "--object-format=sha1")
	return r
}

// At stands for a folder that exists.
func At(t testing.TB, dir string) *Repo {
	t.Helper()
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		t.Fatal(err)
	}
	return &Repo{Dir: dir, t: t}
}

// Output runs git, free of the user's configuration.
func (r *Repo) Output(arguments ...string) []byte {
	r.t.Helper()
	command := exec.Command("git", append([]string{"-c", "user.name=dev", "-c", "user.email=dev@example.com",
		"-c", "protocol.file.allow=always", "-c", "maintenance.auto=false"}, arguments...)...)
	command.Dir = r.Dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s%s", strings.Join(arguments, " "), err, output, &stderr)
	}
	return output
}

// Git is Output as trimmed text.
func (r *Repo) Git(arguments ...string) string {
	r.t.Helper()
	return strings.TrimSpace(string(r.Output(arguments...)))
}

// Write writes files, given as pairs of name and content.
func (r *Repo) Write(pairs ...string) {
	r.t.Helper()
	for ; len(pairs) > 1; pairs = pairs[2:] {
		name := filepath.Join(r.Dir, pairs[0])
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			r.t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(pairs[1]), 0o644); err != nil {
			r.t.Fatal(err)
		}
	}
}

// Commit writes files as Write does, commits everything and returns the commit.
func (r *Repo) Commit(pairs ...string) string {
	r.t.Helper()
	r.Write(pairs...)
	r.Git("add", "-A")
	r.Git("commit", "-q", "--allow-empty", "-m", "change on "+r.Git("branch", "--show-current"))
	return r.Git("rev-parse", "HEAD")
}

// Checkout fetches one commit into a new repository, as a CI job does. Depth 0 takes all history and branches.
func (r *Repo) Checkout(commit string, depth int) *Repo {
	r.t.Helper()
	clone := New(r.t)
	clone.Git("remote", "add", "origin", "file://"+r.Dir)
	if depth > 0 {
		clone.Git("fetch", "-q", "--depth", strconv.Itoa(depth), "origin", commit)
	} else {
		clone.Git("fetch", "-q", "origin", commit, "+refs/heads/*:refs/remotes/origin/*")
	}
	clone.Git("checkout", "-q", "--detach", commit)
	return clone
}
