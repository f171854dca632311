package git_test

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubevet/kubevet/internal/git"
	"github.com/kubevet/kubevet/internal/git/gittest"
	"github.com/kubevet/kubevet/internal/repo"
)

func wantAbsent(t *testing.T, got []git.Absent, word string, want ...string) {
	t.Helper()
	var paths []string
	for _, absent := range got {
		if paths = append(paths, absent.Path); !strings.Contains(absent.Reason, word) {
			t.Errorf("%s: %q does not say %q", absent.Path, absent.Reason, word)
		}
	}
	if !slices.Equal(paths, want) {
		t.Errorf("got %q, want %q", paths, want)
	}
}

func uncompared(t *testing.T, dir, ref string) []git.Absent {
	t.Helper()
	base, err := baseOf(t, dir, ref)
	must(t, err)
	return base.Uncompared
}

func fromArchive(t *testing.T, origin *gittest.Repo, commit, dir string, isUntouched func(string) bool) *git.Base {
	t.Helper()
	head := repo.Open(dir)
	files, _ := git.Files(head)
	archive := origin.Output("archive", "--format=tar.gz", "--prefix=top/", commit)
	base, err := git.BaseFromArchive(t.Context(), commit, bytes.NewReader(archive), head, files, isUntouched)
	must(t, err)
	return base
}

func TestSparseCheckouts(t *testing.T) {
	origin := gittest.New(t)
	first := origin.Commit("apps/prod/a", "1", "apps/dev/same", "1", "apps/dev/edited", "1", "apps/dev/gone", "1", "apps/dev.x/a", "1", "docs/deep/a", "1")
	origin.Git("rm", "-q", "apps/dev/gone")
	second := origin.Commit("apps/prod/a", "2", "apps/dev/edited", "2", "apps/dev/new", "3")
	for name, commands := range map[string][]string{
		"cone":         {"sparse-checkout set apps/prod"},
		"sparse index": {"sparse-checkout set --sparse-index apps/prod"},
		"with EOIE":    {"-c index.recordEndOfIndexEntries=true sparse-checkout set --sparse-index apps/prod"},
		"patterns":     {"sparse-checkout set --no-cone /apps/prod/"},
		"split index":  {"sparse-checkout set apps/prod", "update-index --split-index"},
	} {
		t.Run(name, func(t *testing.T) {
			clone := origin.Checkout(second, 0)
			for _, command := range commands {
				clone.Git(strings.Fields(command)...)
			}
			wantAbsent(t, open(t, clone.Dir).Absent(), "sparse", "apps/dev", "apps/dev.x", "docs")
			wantEdits(t, clone.Dir, "HEAD")
			wantAbsent(t, uncompared(t, clone.Dir, "HEAD"), "")
			wantEdits(t, clone.Dir, first, "apps/prod/a")
			wantAbsent(t, uncompared(t, clone.Dir, first), "sparse", "apps/dev/edited", "apps/dev/gone", "apps/dev/new")
			base, _ := baseOf(t, clone.Dir, first)
			if archived := fromArchive(t, origin, first, clone.Dir, none); !reflect.DeepEqual(archived, base) {
				t.Errorf("from the archive %v, from objects %v", archived, base)
			}
		})
	}
	origin.Git("update-index", "--skip-worktree", "apps/prod/a")
	origin.Write("apps/prod/a", "hidden from git")
	wantAbsent(t, open(t, origin.Dir).Absent(), "")
	wantEdits(t, origin.Dir, "HEAD", "apps/prod/a")
}

func TestSubmodules(t *testing.T) {
	nested, library, outer := gittest.New(t), gittest.New(t), gittest.New(t)
	nested.Commit("n", "1")
	library.Git("submodule", "add", "-q", nested.Dir, "nested")
	library.Commit("a", "1", "b", "1", ".gitignore", "*.log")
	empty := outer.Commit("own", "1")
	outer.Git("submodule", "add", "-q", "file://"+library.Dir, "vendor/lib")
	first := outer.Commit()
	wantAbsent(t, open(t, outer.Dir).Absent(), "submodule", "vendor/lib/nested")
	outer.Git("submodule", "update", "-q", "--init", "--recursive")
	wantAbsent(t, open(t, outer.Dir).Absent(), "")

	outer.Write("vendor/lib/junk.log", "")
	wantEdits(t, outer.Dir, "HEAD")
	outer.Write("vendor/lib/nested/n", "2", "vendor/lib/new", "")
	wantEdits(t, outer.Dir, "HEAD", "vendor/lib/nested/n", "vendor/lib/new")
	outer.Write("vendor/lib/nested/n", "1")
	must(t, os.Remove(filepath.Join(outer.Dir, "vendor/lib/new")))

	library.Commit("a", "2")
	outer.Git("-C", "vendor/lib", "pull", "-q")
	bump := outer.Commit()
	if base, err := baseOf(t, outer.Dir, first); err != nil || len(base.Edits) != 1 || string(base.Edits["vendor/lib/a"].Data) != "1" || base.Uncompared != nil {
		t.Errorf("a bump gave %v, %v", base, err)
	}
	// An archive does not say which commit a submodule was at.
	wantAbsent(t, fromArchive(t, outer, first, outer.Dir, none).Uncompared, "old commit", "vendor/lib")
	wantAbsent(t, fromArchive(t, outer, empty, outer.Dir, none).Uncompared, "")
	if base := fromArchive(t, outer, bump, outer.Dir, func(string) bool { return true }); len(base.Edits)+len(base.Uncompared) > 0 {
		t.Errorf("an untouched submodule gave %v", base)
	}

	clone := outer.Checkout(bump, 0)
	wantAbsent(t, open(t, clone.Dir).Absent(), "submodule", "vendor/lib")
	wantAbsent(t, uncompared(t, clone.Dir, "HEAD"), "")
	wantAbsent(t, uncompared(t, clone.Dir, first), "not checked out", "vendor/lib")
	wantAbsent(t, uncompared(t, clone.Dir, empty), "not checked out", "vendor/lib")
	clone.Git("submodule", "update", "-q", "--init", "--depth=1")
	wantAbsent(t, uncompared(t, clone.Dir, first), "old commit", "vendor/lib")
	must(t, os.Remove(filepath.Join(clone.Dir, "vendor/lib/.git")))
	wantEdits(t, clone.Dir, "HEAD")

	outer.Git("rm", "-qf", "vendor/lib")
	wantEdits(t, outer.Dir, "HEAD", ".gitmodules", "vendor/lib/.gitignore", "vendor/lib/.gitmodules", "vendor/lib/a", "vendor/lib/b", "vendor/lib/nested/n")
}

func TestConvertedLineEnds(t *testing.T) {
	for name, setting := range map[string][]string{
		"autocrlf":  {".git/config", "[core]\nautocrlf = true\n"},
		"attribute": {".git/info/attributes", "* eol=crlf\n"},
	} {
		t.Run(name, func(t *testing.T) {
			r := gittest.New(t)
			r.Write(setting...)
			r.Commit("a", "1\r\n2\r\n")
			later := time.Now().Add(time.Hour)
			must(t, os.Chtimes(filepath.Join(r.Dir, "a"), later, later))
			wantEdits(t, r.Dir, "HEAD")
			r.Write("a", "1\r\n3\r\n")
			wantEdits(t, r.Dir, "HEAD", "a")
			r.Commit()
			r.Git("mv", "a", "b")
			if base, err := baseOf(t, r.Dir, "HEAD"); err != nil || string(base.HeadEdits["b"].Data) != string(base.Edits["a"].Data) {
				t.Errorf("a moved file should read the same on both sides: %v, %v", base, err)
			}
		})
	}
	// Without conversion, other line ends are other content.
	r := gittest.New(t)
	r.Commit("a", "1\n2\n")
	r.Write("a", "1\r\n2\r\n")
	wantEdits(t, r.Dir, "HEAD", "a")
	r.Commit()
	wantEdits(t, r.Dir, "HEAD~1", "a")
}

func TestUntrackedAndIgnoredFilesLeaveTheHead(t *testing.T) {
	r := gittest.New(t)
	r.Commit("ignored", "1", "untracked", "1", "forced", "1")
	r.Git("rm", "-q", "--cached", "ignored", "untracked")
	r.Write(".git/info/exclude", "ignored\nforced\nnever\n", "never", "1")
	base, err := baseOf(t, r.Dir, "HEAD")
	must(t, err)
	head := repo.Open(r.Dir).With(base.HeadEdits)
	if got := slices.Sorted(maps.Keys(snapshot(t, head))); !slices.Equal(got, []string{"forced", "never", "untracked"}) {
		t.Errorf("the head holds %q", got)
	}
	files, _ := git.Files(head)
	base, err = open(t, r.Dir).Base(t.Context(), "HEAD", head, files)
	if err != nil || len(base.HeadEdits) > 0 || !reflect.DeepEqual(base.Edits, repo.Edits{"ignored": {Data: []byte("1")}}) {
		t.Errorf("from that head: %v, %v", base, err)
	}
}
