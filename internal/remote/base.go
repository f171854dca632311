package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/repo"
)

// base downloads a whole repository as an archive, once for all its folders.
func (s *Store) base(ctx context.Context, ref Ref, base gitBase) (Local, error) {
	addresses, err := base.archiveURLs()
	if err != nil {
		return Local{}, fmt.Errorf("%s: %w: %w", ref, ErrUnsupported, err)
	}
	root, err := s.fill(ctx, Ref{URL: addresses[0]}, func(dir string) error {
		data, err := s.firstArchive(ctx, addresses, refAge(base.ref))
		if err != nil {
			return err
		}
		return unpack(data, dir)
	})
	switch {
	case base.scheme == "ssh" && errors.Is(err, fetch.ErrNotFound):
		return Local{}, fmt.Errorf("%s: %w: it is named over SSH, and has no public archive", ref, ErrUnsupported)
	case err != nil:
		return Local{}, fmt.Errorf("%s: %w", ref, err)
	}
	root = path.Join(root, base.topFolder(root))
	tree := repo.Open(root)
	switch {
	case inSubmodule(tree, base.dir):
		return Local{}, fmt.Errorf("%s: %w: archives leave out git submodules", ref, ErrUnsupported)
	case !tree.IsDir(base.dir):
		return Local{}, fmt.Errorf("%s: the folder %q was %w in the repository at that ref", ref, base.dir, fetch.ErrNotFound)
	}
	return Local{Root: root, Path: base.dir}, nil
}

// topFolder returns the folder that the forge put around an unpacked repository, or ""
// if there is none, as Gitea can be set up. A lone folder is the repository's own
// when the base lies in it and it is not named after the repository.
func (b gitBase) topFolder(unpacked string) string {
	entries, err := os.ReadDir(unpacked)
	if err != nil || len(entries) != 1 || !entries[0].IsDir() {
		return ""
	}
	top, name := entries[0].Name(), strings.ToLower(path.Base(b.repository))
	if repo.Under(b.dir, top) && !strings.EqualFold(top, name) {
		return ""
	}
	return top
}

// archiveURLs lists where the repository's forge may serve it, likeliest first.
func (b gitBase) archiveURLs() ([]string, error) {
	scheme := b.scheme
	switch {
	case b.host == "github.com":
		scheme = "https"
	case scheme == "ssh":
		return nil, errors.New("it needs git over SSH; name it by its https:// URL")
	case scheme == "file":
		return nil, errors.New("it is a repository on someone's disk")
	case strings.Contains(b.repository, "_git/"):
		return nil, errors.New("its host serves no archives at a plain URL")
	}
	home := scheme + "://" + b.host + "/" + b.repository
	ref := (&url.URL{Path: cmp.Or(b.ref, "HEAD")}).EscapedPath()
	gitHub := home + "/archive/" + ref + ".tar.gz" // Gitea and Forgejo copy it.
	gitLab := home + "/-/archive/" + ref + "/" + path.Base(b.repository) + "-" + strings.ReplaceAll(ref, "/", "-") + ".tar.gz"
	switch {
	case b.host == "github.com" && regexp.MustCompile(versionPattern).MatchString(b.ref):
		// A mirror may hold a release only under the name that GitHub links to.
		return []string{gitHub, home + "/archive/refs/tags/" + ref + ".tar.gz"}, nil
	case b.host == "github.com":
		return []string{gitHub}, nil
	case strings.Contains(b.host, "gitlab"):
		return []string{gitLab, gitHub}, nil
	}
	return []string{gitHub, gitLab}, nil
}

// firstArchive returns the first address that holds an archive, else the first error.
func (s *Store) firstArchive(ctx context.Context, addresses []string, maxAge time.Duration) ([]byte, error) {
	var first error
	for _, address := range addresses {
		data, err := s.client.Get(ctx, fetch.Request{
			Name: "its archive", URL: address, MaxSize: maxArchiveSize, FromCheckout: true, MaxAge: maxAge,
			Verify: func(data []byte) error { return walkArchive(data, nil) },
		})
		if err == nil {
			return data, nil
		}
		first = cmp.Or(first, err)
		if !errors.Is(err, fetch.ErrNotFound) && !errors.Is(err, fetch.ErrWrongContent) && !errors.Is(err, fetch.ErrOffline) {
			break
		}
	}
	return nil, first
}

// inSubmodule looks for the empty folder that stands for a submodule in an
// archive. Git has no other way to hold one.
func inSubmodule(tree *repo.Tree, dir string) bool {
	for ; dir != "."; dir = path.Dir(dir) {
		if resolved, kind, err := tree.Resolve(dir); err == nil && kind.IsDir() {
			entries, err := os.ReadDir(path.Join(tree.Root(), resolved))
			return err == nil && len(entries) == 0
		}
	}
	return false
}
