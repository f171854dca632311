package git_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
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

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *git.Repository {
	t.Helper()
	repository, err := git.Open(dir)
	must(t, err)
	return repository
}

func baseOf(t testing.TB, dir, ref string) (*git.Base, error) {
	t.Helper()
	head := repo.Open(dir)
	files, _ := git.Files(head)
	return open(t, dir).Base(t.Context(), ref, head, files)
}

func none(string) bool { return false }

func wantEdits(t *testing.T, dir, ref string, want ...string) {
	t.Helper()
	base, err := baseOf(t, dir, ref)
	must(t, err)
	if got := slices.Sorted(maps.Keys(base.Edits)); !slices.Equal(got, want) {
		t.Errorf("edits since %s = %q, want %q", ref, got, want)
	}
}

// snapshot gives the content of every file and link.
func snapshot(t *testing.T, tree *repo.Tree) map[string]string {
	t.Helper()
	all := map[string]string{}
	tree.Walk(".", func(name string, kind fs.FileMode) bool {
		if kind.IsRegular() {
			data, err := tree.ReadFile(name)
			must(t, err)
			all[name] = "file " + string(data)
		} else if kind&fs.ModeSymlink != 0 {
			destination, err := tree.ReadLink(name)
			must(t, err)
			all[name] = "link " + destination
		}
		return true
	})
	return all
}

// scramble turns files, links and folders into one another.
func scramble(t *testing.T, r *gittest.Repo, random *rand.Rand, changes int) {
	t.Helper()
	parts := []string{"a", "a.b", "a0", "é d"}
	for range changes {
		name := r.Dir
		for range 1 + random.IntN(3) {
			if info, err := os.Lstat(name); err == nil && !info.IsDir() {
				must(t, os.Remove(name))
			}
			must(t, os.MkdirAll(name, 0o755))
			name = filepath.Join(name, parts[random.IntN(len(parts))])
		}
		if info, err := os.Lstat(name); err == nil && info.IsDir() && random.IntN(4) > 0 {
			continue
		}
		must(t, os.RemoveAll(name))
		content := parts[random.IntN(len(parts))]
		if choice := random.IntN(6); choice == 0 {
			must(t, os.Symlink(content, name))
		} else if choice > 1 {
			must(t, os.WriteFile(name, []byte(content), 0o644))
		}
	}
}

func TestBaseHoldsExactlyWhatDiffers(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 1))
		r := gittest.New(t)
		scramble(t, r, random, 60)
		first := r.Commit()
		want := snapshot(t, repo.Open(r.Dir))
		scramble(t, r, random, 4)
		r.Commit()
		if seed%2 == 0 {
			r.Git("gc", "-q")
		}
		scramble(t, r, random, 2)
		r.Git("add", "-A")
		scramble(t, r, random, 3)

		head := repo.Open(r.Dir)
		files, _ := git.Files(head)
		base, err := baseOf(t, r.Dir, first)
		must(t, err)
		if got := snapshot(t, head.With(base.Edits)); !maps.Equal(got, want) {
			t.Fatalf("seed %d: base = %q, want %q", seed, got, want)
		}
		now := snapshot(t, head)
		for name := range base.Edits {
			if now[name] == want[name] {
				t.Errorf("seed %d: %s is an edit but did not change", seed, name)
			}
		}
		archive := r.Output("archive", "--format=tar.gz", "--prefix=top/", first)
		archived, err := git.BaseFromArchive(t.Context(), first, bytes.NewReader(archive), head, files, none)
		must(t, err)
		if !reflect.DeepEqual(archived, base) {
			t.Errorf("seed %d: from the archive %v, from objects %v", seed, archived, base)
		}
	}
}

func TestBaseSeesFilesSwappedWithEqualDates(t *testing.T) {
	r := gittest.New(t)
	r.Write("a", "1", "b", "2")
	past := time.Now().Add(-time.Hour)
	for _, name := range []string{"a", "b"} {
		must(t, os.Chtimes(filepath.Join(r.Dir, name), past, past))
	}
	r.Commit()
	wantEdits(t, r.Dir, "HEAD")
	must(t, os.Rename(filepath.Join(r.Dir, "a"), filepath.Join(r.Dir, "b")))
	wantEdits(t, r.Dir, "HEAD", "a", "b")
}

func TestBaseInOtherKindsOfCheckout(t *testing.T) {
	origin := gittest.New(t)
	first := origin.Commit("apps/a", "1", "docs/b", "1")
	second := origin.Commit("apps/a", "2")
	elsewhere := func() string { return filepath.Join(gittest.At(t, t.TempDir()).Dir, "copy") }

	t.Run("worktree", func(t *testing.T) {
		dir := elsewhere()
		origin.Git("worktree", "add", "-q", "-b", "side", dir)
		gittest.At(t, dir).Commit("c", "1")
		if root, _ := git.TopLevel(filepath.Join(dir, "apps")); root != dir {
			t.Errorf("top level = %q, want %q", root, dir)
		}
		wantEdits(t, dir, "main", "c")
	})
	t.Run("borrowed objects", func(t *testing.T) {
		dir := elsewhere()
		origin.Git("clone", "-q", "--shared", ".", dir)
		wantEdits(t, dir, first, "apps/a")
		repository := open(t, dir)
		gittest.At(t, dir).Git("checkout", "-q", "-b", "topic")
		if got := repository.Branches(); !slices.Equal(got, []string{"topic", "main"}) {
			t.Errorf("branches = %q", got)
		}
		if got := repository.Remotes(); len(got) != 1 || !strings.HasPrefix(got[0], origin.Dir) {
			t.Errorf("remotes = %q", got)
		}
	})
	t.Run("sparse", func(t *testing.T) {
		clone := origin.Checkout(second, 0)
		clone.Git("sparse-checkout", "set", "apps")
		wantEdits(t, clone.Dir, first, "apps/a")
	})
	t.Run("large index", func(t *testing.T) {
		clone := origin.Checkout(second, 0)
		clone.Git("-c", "index.skipHash=true", "update-index", "--index-version", "4")
		wantEdits(t, clone.Dir, first, "apps/a")
		clone.Write(".gitignore", "*", "junk", "")
		if got, _ := git.Files(repo.Open(clone.Dir)); !slices.Equal(got, []string{"apps/a", "docs/b"}) {
			t.Errorf("files = %q, want the tracked ones", got)
		}
	})
	t.Run("submodule", func(t *testing.T) {
		outer := gittest.New(t)
		before := outer.Commit()
		outer.Git("submodule", "add", "-q", origin.Dir, "vendor")
		outer.Commit()
		wantEdits(t, outer.Dir, "HEAD")
		wantEdits(t, outer.Dir, before, ".gitmodules", "vendor/apps/a", "vendor/docs/b")
	})
	t.Run("shallow", func(t *testing.T) {
		wantEdits(t, origin.Checkout(second, 2).Dir, "HEAD~1", "apps/a")
		clone := origin.Checkout(second, 1)
		origin.Commit()
		clone.Git("fetch", "-q", "--depth=1", "origin", origin.Commit()+":refs/heads/later")
		for ref, want := range map[string]error{first: git.ErrShallow, "HEAD^": git.ErrShallow, "later": git.ErrShallow, "mian": git.ErrNoRef} {
			if _, err := baseOf(t, clone.Dir, ref); !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", ref, err, want)
			}
		}
	})
}

func TestMergeBaseAgreesWithGit(t *testing.T) {
	r := gittest.New(t)
	commits := []string{r.Commit()}
	random := rand.New(rand.NewPCG(7, 7))
	for i := range 30 {
		arguments := []string{"commit-tree", "HEAD^{tree}", "-m", fmt.Sprint(i)}
		for range 1 + random.IntN(2) {
			arguments = append(arguments, "-p", commits[max(0, len(commits)-1-random.IntN(6))])
		}
		commits = append(commits, r.Git(arguments...))
	}
	for range 6 {
		r.Git("update-ref", "HEAD", commits[random.IntN(len(commits))])
		for range 8 {
			other := commits[random.IntN(len(commits))]
			got, err := open(t, r.Dir).MergeBase(t.Context(), other)
			if want := strings.Fields(r.Git("merge-base", "--all", "HEAD", other)); err != nil || !slices.Contains(want, got) {
				t.Fatalf("merge base = %s, %v; want one of %s", got, err, want)
			}
		}
	}
}

func TestRefs(t *testing.T) {
	r := gittest.New(t)
	first := r.Commit("a", "1")
	r.Git("tag", "-a", "-m", "release", "v1")
	r.Git("branch", "config")
	r.Git("update-ref", "refs/remotes/origin/main", first)
	r.Commit("a", "2")
	r.Commit("a", "3")
	r.Git("fetch", "-q", ".", "config")
	r.Git("remote", "add", "origin", ".")
	r.Git("branch", "--set-upstream-to", "origin/main")
	for _, ref := range []string{first, first[:7], "v1", "v1^0", "config", "origin/main", "FETCH_HEAD", "HEAD~2", "@^^", "main~1^1",
		"v1^{}", "v1^{commit}", "@{u}", "main@{upstream}~0"} {
		if got, err := open(t, r.Dir).MergeBase(t.Context(), ref); got != first {
			t.Errorf("%s = %s, %v; want %s", ref, got, err, first)
		}
	}
	for _, ref := range []string{"", "nope", "index", "HEAD~3", "HEAD^2", "HEAD~x", "config@{u}", "abcdef1", strings.Repeat("1", 40), r.Git("rev-parse", "HEAD:a")} {
		if _, err := open(t, r.Dir).MergeBase(t.Context(), ref); !errors.Is(err, git.ErrNoRef) {
			t.Errorf("%q: got %v, want ErrNoRef", ref, err)
		}
	}
}

func TestBadArchivesAreRefused(t *testing.T) {
	archive := func(header tar.Header) []byte {
		var buffer bytes.Buffer
		zipped := gzip.NewWriter(&buffer)
		must(t, tar.NewWriter(zipped).WriteHeader(&header))
		must(t, zipped.Close())
		return buffer.Bytes()
	}
	valid := archive(tar.Header{Name: "top/a"})
	for want, data := range map[string][]byte{
		`"top/../a" lies outside`:        archive(tar.Header{Name: "top/../a"}),
		`"/etc/a" lies outside`:          archive(tar.Header{Name: "/etc/a"}),
		`"top/.git/config" lies outside`: archive(tar.Header{Name: "top/.git/config"}),
		"more than 4 GiB":                archive(tar.Header{Name: "top/a", Size: 5 << 30}),
		"unexpected EOF":                 valid[:len(valid)-4],
		"invalid header":                 []byte("<html>Sign in</html>"),
	} {
		_, err := git.BaseFromArchive(t.Context(), "abc", bytes.NewReader(data), repo.Open(t.TempDir()), nil, none)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func BenchmarkBase(b *testing.B) {
	r := gittest.New(b)
	for i := range 4000 {
		r.Write(fmt.Sprintf("apps/%d/%d/%d.yaml", i/100, i/3, i), fmt.Sprintln("name:", i))
	}
	r.Commit()
	r.Commit("apps/0/0/0.yaml", "changed")
	head := repo.Open(r.Dir)
	files, _ := git.Files(head)
	for b.Loop() {
		_, err := open(b, r.Dir).Base(b.Context(), "HEAD~1", head, files)
		must(b, err)
	}
}
