package git

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

const (
	maxArchiveSize    = 4 << 30
	maxArchiveEntries = 1_000_000
)

// BaseFromArchive compares the working tree with a forge's tar.gz of a commit,
// which has everything in one top folder. It keeps only the files that differ.
func BaseFromArchive(commit string, archive io.Reader, head *repo.Tree, files []string) (Base, error) {
	base := Base{Commit: commit, Edits: repo.Edits{}}
	existed, err := base.readArchive(archive, head)
	if err != nil {
		return Base{}, fmt.Errorf("reading the archive: %w", err)
	}
	for _, name := range files {
		if !existed[name] {
			base.Edits[name] = repo.Edit{Deleted: true}
		}
	}
	return base, nil
}

func (b *Base) readArchive(archive io.Reader, head *repo.Tree) (map[string]bool, error) {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return nil, err
	}
	bounded := &io.LimitedReader{R: unzipped, N: maxArchiveSize}
	entries := tar.NewReader(bounded)
	existed := map[string]bool{}
	for range maxArchiveEntries {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			// Only gzip's trailer tells a whole archive from one cut between two entries.
			if _, err = io.Copy(io.Discard, bounded); bounded.N > 0 {
				return existed, err
			}
		}
		if bounded.N <= 0 || err == nil && header.Size > bounded.N {
			return nil, fmt.Errorf("it unpacks to more than %d GiB", maxArchiveSize>>30)
		}
		if err != nil {
			return nil, err
		}
		if header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeSymlink {
			continue
		}
		_, name, _ := strings.Cut(header.Name, "/")
		if !isConfined(header.Name) || name == "" {
			return nil, fmt.Errorf("its entry %q lies outside the repository", header.Name)
		}
		existed[name] = true
		if err := b.addEntry(head, name, header, entries); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("it has more than %d entries", maxArchiveEntries)
}

func (b *Base) addEntry(head *repo.Tree, name string, header *tar.Header, content io.Reader) error {
	old := repo.Edit{Data: []byte(header.Linkname), IsLink: header.Typeflag == tar.TypeSymlink}
	now, nowErr := current(head, name, old.IsLink)
	if header.Size > manifest.MaxFileSize {
		b.addOversized(name, nowErr)
		return nil
	}
	if !old.IsLink {
		old.Data = make([]byte, header.Size)
		if _, err := io.ReadFull(content, old.Data); err != nil {
			return err
		}
	}
	if nowErr == nil && bytes.Equal(now, old.Data) {
		return nil
	}
	return b.add(name, old)
}
