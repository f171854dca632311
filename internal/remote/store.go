// Package remote brings remote bases, files and charts to disk, for renderers
// that never touch the network themselves. Everything comes through package
// fetch as plain HTTP, since an artifact proxy cannot speak git.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/recipe"
)

// ErrUnsupported marks what cannot be fetched by design. It is not checked, but is no failure.
var ErrUnsupported = errors.New("kubevet cannot download it")

// Ref names a chart or, if URL is set, a file or a kustomize base.
type Ref struct {
	// URL is exactly as the repository wrote it.
	URL string
	// IsFile is set when URL is certainly a plain file, such as a patch or values.
	IsFile bool
	Chart  recipe.Chart
}

// String names the reference without any credentials it holds.
func (r Ref) String() string {
	if r.URL != "" {
		return fetch.Redact(r.URL)
	}
	return fmt.Sprintf("chart %s from %s", strings.TrimSpace(r.Chart.Name+" "+r.Chart.Version), fetch.Redact(r.Chart.Repository))
}

// Local is a download on disk. It may hold symbolic links that lead anywhere,
// so read it through a repo.Tree.
type Local struct {
	// Root is a private folder: absolute, and free of symbolic links.
	Root string
	// Path leads from Root to the base's folder, the file, or the chart's archive.
	Path string
}

// Store holds one run's downloads. It is safe for concurrent use.
type Store struct {
	client *fetch.Client
	// makeDir sets dir, the parent of all folders, when it is first called.
	makeDir func() error
	dir     string
	folders parallel.Memo[Ref, *folder]
}

// folder is filled by the first caller that needs it.
type folder struct {
	sync.Mutex
	dir string
	err error
}

// NewStore returns a store that makes its temporary folder when first used.
func NewStore(client *fetch.Client) *Store {
	s := &Store{client: client}
	s.makeDir = sync.OnceValue(func() error {
		temp, err := filepath.Abs(os.TempDir())
		if err == nil {
			temp, err = filepath.EvalSymlinks(temp)
		}
		if err == nil {
			s.dir, err = os.MkdirTemp(temp, "kubevet-remote-")
		}
		return err
	})
	return s
}

// Get downloads a reference, or returns the earlier download. Errors name the reference.
func (s *Store) Get(ctx context.Context, ref Ref) (Local, error) {
	// Cutting such a URL into parts would put pieces of its password into messages.
	address := strings.TrimPrefix(cmp.Or(ref.URL, ref.Chart.Repository), "git::")
	if _, err := url.Parse(address); err != nil && fetch.IsURL(strings.ToLower(address)) && strings.Contains(address, "@") {
		return Local{}, fmt.Errorf("%s: it is not a valid URL; percent-encode the special characters of its password", ref)
	}
	if ref.URL == "" {
		return s.file(ctx, ref, "chart.tgz", s.chart)
	}
	base, isBase := parseBase(ref.URL)
	if ref.IsFile || !isBase || base.isSurelyFile() {
		return s.file(ctx, ref, "download.yaml", s.plainFile)
	}
	if base.isSurelyRepository() {
		return s.base(ctx, ref, base)
	}
	// Kustomize, too, tries a file first.
	local, fileErr := s.file(ctx, ref, "download.yaml", s.plainFile)
	if fileErr == nil {
		return local, nil
	}
	local, err := s.base(ctx, ref, base)
	if err != nil {
		return Local{}, fileErr
	}
	return local, nil
}

// Close removes everything that Get put on disk. Call it when no Get is running.
func (s *Store) Close() error { return os.RemoveAll(s.dir) }

func (s *Store) file(ctx context.Context, ref Ref, name string, download func(context.Context, Ref) ([]byte, error)) (Local, error) {
	dir, err := s.fill(ctx, ref, func(dir string) error {
		data, err := download(ctx, ref)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, name), data, 0o600)
	})
	return Local{Root: dir, Path: name}, err
}

// fill returns the folder for a key, calling write if it is the first to ask.
func (s *Store) fill(ctx context.Context, key Ref, write func(dir string) error) (string, error) {
	if err := s.makeDir(); err != nil {
		return "", fmt.Errorf("making a folder for downloads: %w", err)
	}
	f := s.folders.Get(key, func() *folder { return new(folder) })
	f.Lock()
	defer f.Unlock()
	if f.dir != "" || f.err != nil {
		return f.dir, f.err
	}
	dir, err := os.MkdirTemp(s.dir, "")
	if err == nil {
		err = write(dir)
	}
	switch {
	case err == nil:
		f.dir = dir
	case ctx.Err() == nil: // One caller's deadline must not fail the others.
		f.err = err
	}
	return f.dir, err
}
