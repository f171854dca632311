package git_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/git"
	"github.com/kubevet/kubevet/internal/git/gittest"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

func cloneOf(t *testing.T, source string, options ...string) *gittest.Repo {
	t.Helper()
	clone := gittest.At(t, t.TempDir())
	clone.Git(append([]string{"clone", "-q", source, "."}, options...)...)
	return clone
}

func TestObjectsAreFoundWhereGitFindsThem(t *testing.T) {
	origin := gittest.New(t)
	large := strings.Repeat("a line that makes the file worth a delta\n", 2000)
	first := origin.Commit("a", large, "b", "1")
	origin.Commit("a", large+"more")
	wantBase := func(dir string) {
		t.Helper()
		if base, err := baseOf(t, dir, first[:9]); err != nil || len(base.Edits) != 1 || string(base.Edits["a"].Data) != large {
			t.Errorf("the base is wrong, or missing: %v", err)
		}
	}
	origin.Git("maintenance", "run", "--quiet", "--task=loose-objects")
	origin.Git("prune-packed")
	if packs, _ := filepath.Glob(filepath.Join(origin.Dir, ".git/objects/pack/loose-*.pack")); len(packs) == 0 {
		t.Fatal("git maintenance wrote no pack of its own")
	}
	wantBase(origin.Dir)

	middle := cloneOf(t, origin.Dir, "--shared")
	last := cloneOf(t, middle.Dir, "--shared")
	wantBase(last.Dir)
	relative, err := filepath.Rel(filepath.Join(last.Dir, ".git/objects"), filepath.Join(middle.Dir, ".git/objects"))
	must(t, err)
	last.Write(".git/objects/info/alternates", "# a comment, a loop and a relative path\n.\n"+relative+"\n")
	wantBase(last.Dir)
}

func TestMissingBaseNamesItsCause(t *testing.T) {
	origin := gittest.New(t)
	origin.Git("config", "uploadpack.allowFilter", "true")
	origin.Commit("a", "1")
	origin.Commit("a", "2")
	url, blob := "file://"+origin.Dir, origin.Git("rev-parse", "HEAD~1:a")

	borrower, damaged, badIndex := cloneOf(t, origin.Dir, "--shared"), cloneOf(t, origin.Dir), cloneOf(t, url)
	borrower.Write(".git/objects/info/alternates", filepath.Join(t.TempDir(), "unmounted"))
	must(t, os.Remove(filepath.Join(damaged.Dir, ".git/objects", blob[:2], blob[2:])))
	indexes, _ := filepath.Glob(filepath.Join(badIndex.Dir, ".git/objects/pack/*.idx"))
	must(t, os.Remove(indexes[0]))
	must(t, os.WriteFile(indexes[0], []byte("cut"), 0o644))
	for want, clone := range map[string]*gittest.Repo{
		"is shallow":                      cloneOf(t, url, "--depth=1"),
		"is partial":                      cloneOf(t, url, "--filter=blob:none"),
		"unmounted, which cannot be read": borrower,
		"git fsck":                        damaged,
		".idx cannot be read":             badIndex,
		"no commit yet":                   gittest.New(t),
	} {
		if _, err := baseOf(t, clone.Dir, "HEAD~1"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := baseOf(t, origin.Dir, "main@{1}"); err == nil || !strings.Contains(err.Error(), "git rev-parse") {
		t.Errorf("a reflog entry gave %v", err)
	}
	worktree := gittest.At(t, t.TempDir())
	worktree.Write(".git", "gitdir: ../unmounted")
	if _, err := git.Open(worktree.Dir); err == nil || !strings.Contains(err.Error(), "unmounted, which cannot be read") {
		t.Errorf("a worktree without its repository gave %v", err)
	}
}

func TestArchivesWithAndWithoutATopFolder(t *testing.T) {
	for name, files := range map[string][]string{
		"several":             {"apps/a", "1", "apps/same", "same", "b", "2"},
		"one folder":          {"apps/a", "1", "apps/same", "same"},
		"one name throughout": {"apps/a", "1", "apps/apps/a", "3", "apps/same", "same"},
	} {
		r := gittest.New(t)
		first := r.Commit(files...)
		r.Commit("apps/a", "changed")
		want, err := baseOf(t, r.Dir, first)
		must(t, err)
		for _, prefix := range []string{"", "top/", "apps/"} {
			head := repo.Open(r.Dir)
			listed, _ := git.Files(head)
			archive := r.Output("archive", "--format=tar.gz", "--prefix="+prefix, first)
			if got, err := git.BaseFromArchive(t.Context(), first, bytes.NewReader(archive), head, listed, none); !reflect.DeepEqual(got, want) {
				t.Errorf("%s, in %q: got %v, %v; want %v", name, prefix, got, err, want)
			}
		}
	}
}

func TestBaseGoesWithoutAnOversizedFile(t *testing.T) {
	r := gittest.New(t)
	large := strings.Repeat("x", manifest.MaxFileSize+1)
	first := r.Commit("emptied", large, "same", large+"x")
	r.Commit("emptied", "")
	base, err := baseOf(t, r.Dir, first)
	must(t, err)
	want := repo.Edits{"emptied": {Deleted: true}}
	if archived := fromArchive(t, r, first, r.Dir, none); !reflect.DeepEqual(base.Edits, want) || !reflect.DeepEqual(archived.Edits, want) {
		t.Errorf("%d edits from objects and %d from the archive, want %v", len(base.Edits), len(archived.Edits), want)
	}
}
