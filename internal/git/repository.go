// Package git reads a repository's own data: which files it ignores, where it
// was cloned from, and how the working tree differs from the base of a change.
// It runs no git program and never writes. A Repository is not safe for
// concurrent use.
package git

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

var (
	// ErrNoRef means that a name is no branch, tag or commit: a mistake in the request.
	ErrNoRef = errors.New("no such branch, tag or commit")
	// ErrShallow means that the clone lacks history or files that a full one would have.
	ErrShallow = errors.New("this clone is shallow or partial and lacks the objects; fetch more history")
)

// Repository is a checkout's git data.
type Repository struct {
	// root is the outermost working tree, and dir the place of this one in it: "." unless it is a submodule.
	root, dir string
	// gitDir holds HEAD and the index, commonDir the rest. They differ in a linked worktree.
	gitDir, commonDir string
	indexFile         string
	config            *config.Config
	storage           *filesystem.Storage
	commits           map[plumbing.Hash]*commit
	staged            *stage
	submodules        map[string]*Repository
}

// TopLevel finds the root of the working tree that holds dir, an absolute path.
func TopLevel(dir string) (root string, found bool) {
	for {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
}

// Open opens the repository whose working tree is at root. It reads no objects.
func Open(root string) (*Repository, error) {
	r := at(root, ".", filepath.Join(root, ".git"))
	if err := r.exists(); err != nil {
		return nil, err
	}
	return r, nil
}

// at stands for the repository of the folder dir in root. One that does not exist reads as empty.
func at(root, dir, gitDir string) *Repository {
	gitDir = cmp.Or(pointer(gitDir, "gitdir: "), gitDir)
	r := &Repository{
		root: root, dir: dir,
		gitDir:     gitDir,
		commonDir:  cmp.Or(pointer(filepath.Join(gitDir, "commondir"), ""), gitDir),
		indexFile:  filepath.Join(gitDir, "index"),
		config:     config.New(),
		commits:    map[plumbing.Hash]*commit{},
		submodules: map[string]*Repository{},
	}
	// The config gives only hints, so one that cannot be read costs no more than those.
	if text, err := os.ReadFile(filepath.Join(r.commonDir, "config")); err == nil {
		_ = config.NewDecoder(bytes.NewReader(text)).Decode(r.config)
	}
	r.storage = filesystem.NewStorageWithOptions(
		dotgit.NewRepositoryFilesystem(osfs.New(r.gitDir), osfs.New(r.commonDir)),
		cache.NewObjectLRU(32*cache.MiByte),
		filesystem.Options{KeepDescriptors: true, AlternatesFS: osfs.New("/")})
	return r
}

func (r *Repository) exists() error {
	if _, err := os.Stat(filepath.Join(r.gitDir, "HEAD")); err != nil {
		return fmt.Errorf("not a git repository: %w", err)
	}
	return nil
}

// submodule opens the one that is checked out at dir or, if the change removed it, what git has kept of it.
func (r *Repository) submodule(dir string) (*Repository, error) {
	if r.submodules[dir] == nil {
		if e := r.stage().find(dir); e != nil && e.Mode == filemode.Submodule {
			r.submodules[dir] = at(r.root, dir, filepath.Join(r.root, dir, ".git"))
		} else {
			r.submodules[dir] = at(r.root, dir, filepath.Join(r.gitDir, "modules", strings.TrimPrefix(dir, r.dir+"/")))
			r.submodules[dir].staged = &stage{} // it tracks nothing any more
		}
	}
	return r.submodules[dir], r.submodules[dir].exists()
}

// close only releases pack files, which are opened again when needed.
func (r *Repository) close() { _ = r.storage.Close() }

// pointer reads a file that names a folder. It gives "" when there is no such file.
func pointer(file, prefix string) string {
	text, err := os.ReadFile(file)
	dir, found := strings.CutPrefix(strings.TrimSpace(string(text)), prefix)
	if err != nil || !found {
		return ""
	}
	if filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(filepath.Dir(file), dir)
}

// Remotes returns the URL of every remote.
func (r *Repository) Remotes() []string {
	var urls []string
	for _, remote := range r.config.Section("remote").Subsections {
		urls = append(urls, remote.OptionAll("url")...)
	}
	return urls
}

// Branches returns the names that mean the working tree: the current branch
// and each remote's default branch, as far as they are known.
func (r *Repository) Branches() []string {
	var names []string
	follow := func(name, prefix string) {
		ref, err := r.storage.Reference(plumbing.ReferenceName(name))
		if err != nil {
			return
		}
		// A reftable repository keeps the placeholder ".invalid" in HEAD.
		branch, found := strings.CutPrefix(ref.Target().String(), prefix)
		if found && branch != ".invalid" && !slices.Contains(names, branch) {
			names = append(names, branch)
		}
	}
	follow("HEAD", "refs/heads/")
	for _, remote := range r.config.Section("remote").Subsections {
		prefix := "refs/remotes/" + remote.Name + "/"
		follow(prefix+"HEAD", prefix)
	}
	return names
}

// readable refuses the repository formats that go-git would misread.
func (r *Repository) readable() error {
	extensions := r.config.Section("extensions")
	if format := extensions.Option("objectformat"); format != "" && format != "sha1" {
		return fmt.Errorf("repositories with %s object names are not supported", format)
	}
	if format := extensions.Option("refstorage"); format != "" && format != "files" {
		return fmt.Errorf("references stored as %s are not supported; run git refs migrate --ref-format=files", format)
	}
	return nil
}

func (r *Repository) isShallow() bool {
	boundary, _ := r.storage.Shallow()
	return len(boundary) > 0
}
