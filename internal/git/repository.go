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
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

var (
	// ErrNoRef means that a name is no branch, tag or commit: a mistake in the request.
	ErrNoRef = errors.New("no such branch, tag or commit")
	// ErrShallow means that the clone lacks history that a full one would have.
	ErrShallow = errors.New(`this clone is shallow and lacks it; fetch more history ("git fetch --unshallow")`)

	errPartial  = errors.New(`this clone is partial and lacks it; clone without a filter, or let "git diff" with the base fetch it`)
	errMissing  = errors.New(`it is missing from the repository; "git fsck" tells more`)
	errNoCommit = errors.New("the branch has no commit yet")
)

// Repository is a checkout's git data.
type Repository struct {
	// root is the outermost working tree, and dir the place of this one in it: "." unless it is a submodule.
	root, dir string
	// gitDir holds HEAD and the index, commonDir the rest. They differ in a linked worktree.
	gitDir, commonDir string
	indexFile         string
	config            *config.Config
	refs              *filesystem.Storage
	objects           *store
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
	r.refs = filesystem.NewStorage(dotgit.NewRepositoryFilesystem(osfs.New(r.gitDir), osfs.New(r.commonDir)), nil)
	return r
}

func (r *Repository) exists() error {
	_, err := os.Stat(filepath.Join(r.gitDir, "HEAD"))
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist) && r.gitDir == filepath.Join(r.root, ".git"):
		return fmt.Errorf("%s is not in a git repository", r.root)
	}
	// A linked worktree or a submodule that is mounted into a container by itself ends up here.
	return fmt.Errorf("the checkout keeps its git data in %s, which cannot be read: %w", r.gitDir, errors.Unwrap(err))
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

// pointer reads a file that names a folder. It gives "" when there is no such file.
func pointer(file, prefix string) string {
	text, err := os.ReadFile(file)
	dir, found := strings.CutPrefix(strings.TrimSpace(string(text)), prefix)
	if err != nil || !found {
		return ""
	}
	return from(filepath.Dir(file), dir)
}

// from gives a name that may be relative to dir.
func from(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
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
		ref, err := r.refs.Reference(plumbing.ReferenceName(name))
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
	boundary, _ := r.refs.Shallow()
	return len(boundary) > 0
}
