// Package atomicfile writes files so that a reader sees all of one or none.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
)

// PartialPrefix starts the name of a file that is still being written.
const PartialPrefix = ".kubevet-partial-"

// Write replaces a file below dir, and makes the folders that lead to it.
// beforeRename, which may be nil, can set the finished file's mode or time.
func Write(dir *os.Root, name string, content io.Reader, beforeRename func(partial string) error) error {
	if err := dir.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	partial := filepath.Join(filepath.Dir(name), PartialPrefix+rand.Text())
	file, err := dir.Create(partial)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Remove(partial) }() // After the rename there is nothing to remove.
	_, err = io.Copy(file, content)
	if err = cmp.Or(err, file.Close()); err == nil && beforeRename != nil {
		err = beforeRename(partial)
	}
	if err != nil {
		return err
	}
	return dir.Rename(partial, name)
}
