package git

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/kubevet/kubevet/internal/repo"
)

const maxExportSize = 512 << 20

// Export returns a tag, branch or commit of the clone at root as a .tar.gz without a top folder.
// As in a forge's archive, an empty folder stands for a submodule. So it does for a file that is too large to read.
func Export(root, revision string) ([]byte, error) {
	r, err := Open(root)
	if err != nil {
		return nil, err
	}
	defer r.close()
	// What the remote has is what gets deployed, and a local branch may be behind it.
	entries, err := r.entriesAt("refs/remotes/origin/" + strings.TrimPrefix(revision, "refs/heads/"))
	if err != nil {
		entries, err = r.entriesAt(revision)
	}
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression) // the level is valid
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if err := r.export(archive, name, entries[name]); err != nil {
			return nil, err
		}
		if packed.Len() > maxExportSize {
			return nil, errors.New("its files are too large to unpack")
		}
	}
	err = errors.Join(archive.Close(), zipped.Close())
	return packed.Bytes(), err
}

func (r *Repository) export(archive *tar.Writer, name string, e entry) error {
	leftOut := &tar.Header{Name: name, Typeflag: tar.TypeDir}
	if e.mode == filemode.Submodule {
		return archive.WriteHeader(leftOut)
	}
	_, data, err := r.object(e.hash)
	switch {
	case errors.Is(err, repo.ErrTooLarge):
		return archive.WriteHeader(leftOut)
	case err != nil:
		return err
	case e.mode == filemode.Symlink:
		return archive.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: string(data)})
	}
	if err = archive.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeReg, Size: int64(len(data))}); err == nil {
		_, err = archive.Write(data)
	}
	return err
}
