package git_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/git"
	"github.com/kubevet/kubevet/internal/git/gittest"
	"github.com/kubevet/kubevet/internal/repo"
)

func TestFilesAgreesWithGit(t *testing.T) {
	r := gittest.New(t)
	r.Commit("a/b/x.yaml", "", "b/y.log", "")
	for _, dir := range []string{"", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/c/"} {
		for _, name := range []string{"x.yaml", "y.log", "{x}", "#z", "s "} {
			r.Write(dir+name, "")
		}
	}
	globs := []string{"*", "*/", "a", "/a", "b/", "a/b", "a/*", "a/**", "a/**/", "**/b", "a/**/x.yaml", "**", "*.yaml", "*.log  ", "/*.yaml",
		"[!x].*", "[a-b]", "?.log", "{x}", "#z", `\#z`, `s\ `, "x**l", "[", "*/x.yaml", "c"}
	random := rand.New(rand.NewPCG(3, 3))
	for range 200 {
		var rules []string
		for _, file := range []string{".gitignore", "a/.gitignore", ".git/info/exclude"} {
			var text string
			for range random.IntN(4) {
				text += []string{"", "", "!"}[random.IntN(3)] + globs[random.IntN(len(globs))] + []string{"\n", "\r\n"}[random.IntN(2)]
			}
			rules = append(rules, file, text)
		}
		r.Write(rules...)
		want := strings.Split(strings.Trim(string(r.Output("ls-files", "-zco", "--exclude-standard")), "\x00"), "\x00")
		got, _ := git.Files(repo.Open(r.Dir))
		slices.Sort(want)
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Fatalf("with %q\n got %q\nwant %q", rules, got, want)
		}
	}
}

func TestFilesWithoutRepository(t *testing.T) {
	r := gittest.At(t, t.TempDir())
	r.Write(".gitignore", "\ufeffout/\n", "out/new.yaml", "", "a.yaml", "", "a/b.yaml", "")
	tree := repo.Open(r.Dir)
	if got, _ := git.Files(tree); !slices.Equal(got, []string{".gitignore", "a/b.yaml", "a.yaml"}) {
		t.Errorf("files = %q", got)
	}
	base := tree.With(repo.Edits{"out/tracked.yaml": {}, "a.yaml": {Deleted: true}})
	if got, _ := git.Files(base); !slices.Equal(got, []string{".gitignore", "a/b.yaml", "out/tracked.yaml"}) {
		t.Errorf("files of the base = %q", got)
	}
}

func BenchmarkFiles(b *testing.B) {
	r := gittest.At(b, b.TempDir())
	r.Write(".gitignore", strings.Repeat("*.log\nbuild/\n/out\n.env*\n", 10))
	for i := range 50_000 {
		r.Write(fmt.Sprintf("apps/%d/%d.yaml", i/100, i), "")
	}
	for b.Loop() {
		git.Files(repo.Open(r.Dir))
	}
}
