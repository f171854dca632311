//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/forge/forgetest"
	"github.com/kubevet/kubevet/internal/git/gittest"
)

// TestPreCommit runs the published hook under pre-commit and git. Only the language
// is changed, so that pre-commit takes the binary under test and does not compile one.
func TestPreCommit(t *testing.T) {
	definition, err := os.ReadFile("../../.pre-commit-hooks.yaml")
	if err != nil {
		t.Fatal(err)
	}
	hooks, r, home := gittest.New(t), gittest.New(t), t.TempDir()
	revision := hooks.Commit(".pre-commit-hooks.yaml", strings.Replace(string(definition), "language: golang", "language: system", 1))
	if err := os.Symlink(os.Getenv("E2E_KUBEVET"), filepath.Join(home, "kubevet")); err != nil {
		t.Fatal(err)
	}
	want := func(succeeds bool, line string, says ...string) string {
		t.Helper()
		command := exec.CommandContext(t.Context(), "sh", "-c", line)
		command.Dir = r.Dir
		command.Env = []string{"PATH=" + home + ":" + os.Getenv("PATH"), "HOME=" + home, "KUBEVET_OFFLINE=true", "GIT_CONFIG_NOSYSTEM=1"}
		output, err := command.CombinedOutput()
		if (err == nil) != succeeds {
			t.Fatalf("%s: %v\n%s", line, err, output)
		}
		forgetest.Contains(t, string(output), says...)
		return string(output)
	}
	deployment := forgetest.Deployment
	r.Write(".pre-commit-config.yaml", "repos: [{repo: '"+hooks.Dir+"', rev: '"+revision+"', hooks: [{id: kubevet}]}]\n",
		"web/kustomization.yaml", "resources: [web.yaml]\n", "web/web.yaml", deployment("web", "replica: 1"))
	want(true, "git config user.name dev && git config user.email dev@example.com && pre-commit install -t pre-commit -t commit-msg")

	// The first commit has no base, and is judged whole.
	want(false, "git add -A && git commit -m first", "web/web.yaml:6")
	r.Write("web/web.yaml", deployment("web", "replicas: 1"))
	want(false, "git commit -m 'the fix is not staged'", "web/web.yaml:6")
	want(true, "git commit -am first", "Passed")

	// Neither an old finding nor a scratch file stops a commit.
	r.Write("old.yaml", deployment("old", "replica: 1"))
	want(true, "git add old.yaml && git commit --no-verify -m old")
	r.Write("scratch.yaml", deployment("scratch", "replica: 1"), "web/web.yaml", deployment("web", "replicas: 2"))
	want(true, "git add web && pre-commit run && git commit -m scale && git commit --amend -m reworded", "Passed")

	// A file that was left out of the commit does, whether it is untracked or only not among the paths.
	r.Write("web/kustomization.yaml", "resources: [web.yaml, api.yaml]\n", "web/api.yaml", deployment("api", "replicas: 1"))
	want(false, "git commit -am api", "web/kustomization.yaml:1", "api.yaml")
	want(false, "git add web && git commit -m api web/kustomization.yaml", "web/kustomization.yaml:1", "api.yaml")

	if output := want(false, "pre-commit run --all-files", "old.yaml:6"); strings.Contains(output, "scratch") {
		t.Errorf("--all-files checked an untracked file:\n%s", output)
	}
	want(true, "git commit -m api && pre-commit run --from-ref HEAD~1 --to-ref HEAD")
	want(false, "pre-commit run --from-ref HEAD~3 --to-ref HEAD", "old.yaml:6")
}
