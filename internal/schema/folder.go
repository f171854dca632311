package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"
	"syscall"

	"github.com/kubevet/kubevet/internal/atomicfile"
	"github.com/kubevet/kubevet/internal/manifest"
)

// recordName is the file in which a catalog lists what kubevet wrote, and so may remove.
const recordName = ".kubevet-catalog"

type record struct {
	Format int      `json:"format"`
	Files  []string `json:"files"`
}

// folder is where a catalog goes. The checkout may have brought it, so nothing follows a link out of it.
type folder struct {
	// root is nil when a check finds no folder.
	root    *os.Root
	isCheck bool
	before  record

	lock  sync.Mutex
	drift Drift
}

func openFolder(dir string, isCheck bool) (*folder, error) {
	f := &folder{isCheck: isCheck}
	if !isCheck {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, err
		}
	}
	var err error
	if f.root, err = os.OpenRoot(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	data, err := f.read(recordName)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return f, nil
	case err == nil:
		err = json.Unmarshal(data, &f.before)
	}
	if err == nil && f.before.Format > catalogFormat {
		err = errors.New("a newer kubevet wrote it; upgrade kubevet")
	}
	if err != nil {
		f.close()
		return nil, fmt.Errorf("reading %s in %s: %w", recordName, dir, err)
	}
	return f, nil
}

func (f *folder) close() {
	if f.root != nil {
		_ = f.root.Close() // it holds no unwritten data
	}
}

// read returns a file as kubevet would have written it, whatever git did to its line ends.
func (f *folder) read(name string) ([]byte, error) {
	if f.root == nil {
		return nil, fs.ErrNotExist
	}
	if info, err := f.root.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "read", Path: name, Err: syscall.EINVAL}
	}
	data, err := f.root.ReadFile(name)
	return bytes.ReplaceAll(manifest.Text(data), []byte("\r\n"), []byte("\n")), err
}

// put notes how a file differs and, unless this is a check, writes it.
func (f *folder) put(name string, content []byte) error {
	old, err := f.read(name)
	list := &f.drift.Changed
	switch {
	case errors.Is(err, fs.ErrNotExist):
		list = &f.drift.Added
	case err != nil:
		return err
	case bytes.Equal(old, content):
		return nil
	}
	if name != recordName {
		f.lock.Lock()
		*list = append(*list, name)
		f.lock.Unlock()
	}
	if f.isCheck {
		return nil
	}
	return atomicfile.Write(f.root, name, bytes.NewReader(content), nil)
}

// finish removes the files that an earlier run wrote and this one did not, and records the rest.
func (f *folder) finish(names []string) (Drift, error) {
	for _, name := range f.before.Files {
		if _, isKept := slices.BinarySearch(names, name); isKept || !f.wrote(name) {
			continue
		}
		f.drift.Removed = append(f.drift.Removed, name)
		if !f.isCheck {
			if err := f.root.Remove(name); err != nil {
				return Drift{}, err
			}
			_ = f.root.Remove(path.Dir(name)) // it stays unless it is empty
		}
	}
	f.drift.Written = len(names)
	slices.Sort(f.drift.Added)
	slices.Sort(f.drift.Changed)
	slices.Sort(f.drift.Removed)
	return f.drift, f.put(recordName, indented(record{catalogFormat, names}))
}

// wrote checks the record against the file, which someone may have replaced with their own.
func (f *folder) wrote(name string) bool {
	data, err := f.read(name)
	mark := keyTraits
	if path.Dir(name) == "definitions" {
		mark = draft07URL
	}
	return err == nil && path.Ext(name) == ".json" && bytes.Contains(data, []byte(`"`+mark+`"`))
}
