package remote

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
)

const (
	maxArchiveSize  = 256 << 20
	maxUnpackedSize = 1 << 30
	maxEntries      = 200_000
)

// walkArchive reads a .tar.gz to its end and gives visit, which may be nil,
// each entry by its cleaned name.
func walkArchive(data []byte, visit func(name string, header *tar.Header, content io.Reader) error) error {
	inflated, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return errors.New("it is not a .tar.gz archive")
	}
	// Headers count too, so that neither padding nor long names get round the limit.
	bounded := &io.LimitedReader{R: inflated, N: 2 * maxUnpackedSize}
	archive := tar.NewReader(bounded)
	var size int64
	for entries := 1; ; entries++ {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// Only the end of the stream shows whether its checksum holds.
			if _, err = io.Copy(io.Discard, bounded); err == nil && bounded.N > 0 {
				return nil
			}
		}
		switch {
		case bounded.N == 0 || err == nil && header.Size > maxUnpackedSize-size:
			return fmt.Errorf("it unpacks to more than %d MiB", maxUnpackedSize>>20)
		case err != nil:
			return fmt.Errorf("the archive is damaged: %w", err)
		case entries > maxEntries:
			return fmt.Errorf("it has more than %d entries", maxEntries)
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		case !fs.ValidPath(path.Clean(header.Name)):
			return fmt.Errorf("its entry %.80q leads out of the archive", header.Name)
		}
		size += max(header.Size, 0)
		if visit != nil {
			if err := visit(path.Clean(header.Name), header, archive); err != nil {
				return err
			}
		}
	}
}

// unpack writes files, folders and links. os.Root keeps a later entry from
// being written through a link that leads out.
func unpack(data []byte, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	made := "."
	err = walkArchive(data, func(name string, header *tar.Header, content io.Reader) error {
		parent := path.Dir(name)
		if header.Typeflag == tar.TypeDir {
			parent = name
		}
		if parent != made {
			if err := root.MkdirAll(parent, 0o700); err != nil {
				return err
			}
			made = parent
		}
		switch header.Typeflag {
		case tar.TypeSymlink:
			return root.Symlink(header.Linkname, name)
		case tar.TypeReg:
			file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
			if err != nil {
				return err
			}
			_, err = io.Copy(file, content)
			return errors.Join(err, file.Close())
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("unpacking its archive: %w", err)
	}
	return nil
}
