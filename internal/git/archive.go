package git

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

const (
	maxArchiveSize    = 4 << 30
	maxArchiveEntries = 1_000_000
)

// BaseFromArchive is BaseAt for a forge's tar.gz of the commit. It works without a repository too.
//
// Archives leave out submodules and files marked export-ignore. Those are taken
// from HEAD if isUntouched says that the change leaves them alone. Otherwise a
// file counts as added, and a submodule as uncompared.
func BaseFromArchive(ctx context.Context, commit string, archive io.Reader, head *repo.Tree, files []string, isUntouched func(name string) bool) (*Base, error) {
	r := at(head.Root(), ".", filepath.Join(head.Root(), ".git"))
	a := archiveReader{comparison: newComparison(head, files), stage: r.stage(), entries: map[string]entry{}, folders: map[string]bool{}}
	if err := a.read(archive); err != nil {
		return nil, fmt.Errorf("reading the archive: %w", err)
	}
	a.dropTopFolder()
	committed, _ := r.entriesAt("HEAD") // without them more is checked, not less
	for name, e := range committed {
		switch _, isArchived := a.entries[name]; {
		case isArchived:
		case isUntouched(name):
			a.entries[name] = e
		case e.mode == filemode.Submodule && a.folders[name]:
			a.entries[name] = entry{mode: e.mode}
		}
	}
	return a.comparison.run(ctx, r, commit, a.entries)
}

// archiveReader lists an archive, and keeps only the content that the checkout lacks.
type archiveReader struct {
	comparison *comparison
	stage      *stage
	entries    map[string]entry
	folders    map[string]bool
	kept       int
}

func (a *archiveReader) read(archive io.Reader) error {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	bounded := &io.LimitedReader{R: unzipped, N: maxArchiveSize}
	entries := tar.NewReader(bounded)
	for range maxArchiveEntries {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			// Only gzip's trailer tells a whole archive from one cut between two entries.
			if _, err = io.Copy(io.Discard, bounded); bounded.N > 0 {
				return err
			}
		}
		if bounded.N <= 0 || err == nil && header.Size > bounded.N {
			return fmt.Errorf("it unpacks to more than %d GiB", maxArchiveSize>>30)
		}
		if err == nil {
			err = a.add(header, entries)
		}
		if err != nil {
			return err
		}
	}
	return fmt.Errorf("it has more than %d entries", maxArchiveEntries)
}

func (a *archiveReader) add(header *tar.Header, content io.Reader) error {
	name := header.Name
	mode, size := filemode.Regular, header.Size
	switch header.Typeflag {
	case tar.TypeReg:
	case tar.TypeSymlink:
		mode, size, content = filemode.Symlink, int64(len(header.Linkname)), strings.NewReader(header.Linkname)
	case tar.TypeDir:
		a.folders[strings.TrimSuffix(name, "/")] = true
		return nil
	default:
		return nil
	}
	if !isConfined(name) {
		return fmt.Errorf("its entry %q lies outside the repository", name)
	}
	var data []byte
	var tooLarge error
	if size > manifest.MaxFileSize {
		tooLarge = repo.ErrTooLarge
	} else {
		data = make([]byte, size)
	}
	hasher := newHasher(plumbing.BlobObject, size)
	if _, err := io.ReadFull(io.TeeReader(content, hasher), data); err != nil {
		return err
	}
	if _, err := io.Copy(hasher, content); err != nil {
		return err
	}
	hash := plumbing.Hash(hasher.Sum(nil))
	a.entries[name] = entry{mode, hash}
	// Whether there is a top folder is known only at the end.
	for _, candidate := range []string{withoutTop(name), name} {
		if staged := a.stage.find(candidate); staged != nil && staged.Hash == hash {
			return nil
		}
		onDisk := func() ([]byte, error) { return current(a.comparison.head, candidate, mode == filemode.Symlink) }
		if now, err := onDisk(); err == nil && tooLarge == nil && bytes.Equal(now, data) {
			a.comparison.archived[hash] = onDisk
			return nil
		}
	}
	if a.kept += len(data); a.kept > maxBaseSize {
		return errBaseTooLarge
	}
	a.comparison.archived[hash] = func() ([]byte, error) { return data, tooLarge }
	return nil
}

// dropTopFolder renames the entries if they are wrapped in one folder. Gitea can be set to
// leave it out, and a repository may itself hold only one folder: the checkout tells which.
func (a *archiveReader) dropTopFolder() {
	top, votes := "", 0
	for name := range a.entries {
		first, _, isNested := strings.Cut(name, "/")
		if top = cmp.Or(top, first); !isNested || first != top {
			return
		}
		if a.comparison.added[withoutTop(name)] {
			votes++
		} else if a.comparison.added[name] {
			votes--
		}
	}
	if votes >= 0 {
		a.entries, a.folders = unwrapped(a.entries), unwrapped(a.folders)
	}
}

func unwrapped[T any](byName map[string]T) map[string]T {
	renamed := make(map[string]T, len(byName))
	for name, value := range byName {
		renamed[withoutTop(name)] = value
	}
	return renamed
}

func withoutTop(name string) string { return name[strings.IndexByte(name, '/')+1:] }
