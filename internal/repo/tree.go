// Package repo is the only way into the checkout. A Tree never reads outside
// its root or inside .git, never opens anything but a regular file, and never
// writes. It is safe for concurrent use and assumes the files do not change.
package repo

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/kubevet/kubevet/internal/manifest"
)

// Why a name could not be read. They arrive wrapped in an *fs.PathError.
var (
	ErrOutside    = errors.New("it leads outside the repository")
	ErrTooLarge   = fmt.Errorf("it is larger than %d MiB", manifest.MaxFileSize>>20)
	ErrNotRegular = errors.New("it is not a regular file")
	ErrLinkLoop   = errors.New("its symbolic links form a loop")
)

const (
	maxLinks  = 40
	peekBytes = 64 << 10
	// Most files are wanted twice, to sort them and to check them. This much is kept in between.
	keptBytes = 48 << 20
	// absentType is the type under which a folder lists what is not checked out.
	absentType = fs.ModeIrregular
)

// disk caches what was read from the root, for every view.
type disk struct {
	listings sync.Map

	mu       sync.Mutex
	contents map[string][]byte
	kept     int
}

func (d *disk) recall(name string) (data []byte, isKept bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	data, isKept = d.contents[name]
	return data, isKept
}

func (d *disk) keep(name string, data []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, isKept := d.contents[name]; !isKept && d.kept+len(data) <= keptBytes {
		d.contents[name], d.kept = data, d.kept+len(data)
	}
}

// Release says that a file is unlikely to be read again.
func (t *Tree) Release(name string) {
	t.disk.mu.Lock()
	defer t.disk.mu.Unlock()
	t.disk.kept -= len(t.disk.contents[name])
	delete(t.disk.contents, name)
}

// Edit replaces one file in a view of the tree.
type Edit struct {
	// Data is the content or, with IsLink, the link's destination.
	Data    []byte
	IsLink  bool
	Deleted bool
	// Absent says why a file or folder of the repository is not checked out.
	Absent string
}

// Edits maps a file's name to its replacement.
type Edits map[string]Edit

// Entry is a name in a folder. Type holds only the type bits, of the link itself for a link.
type Entry struct {
	Name string
	Type fs.FileMode
}

// Tree is a folder on disk, seen through optional edits. Names are
// slash-separated and relative to the root, which is ".".
type Tree struct {
	root  string
	edits Edits
	// edited maps a folder to its children that hold or are edits.
	edited map[string][]string
	// merged caches the listings of those folders.
	merged *sync.Map
	disk   *disk
	// reads, if not nil, collects the names that were looked up.
	reads map[string]bool
}

// Open returns the tree under root, an absolute path free of symbolic links.
func Open(root string) *Tree { return &Tree{root: root, disk: &disk{contents: map[string][]byte{}}} }

// Root returns the folder on disk.
func (t *Tree) Root() string { return t.root }

// Edits returns how this view differs from the disk.
func (t *Tree) Edits() Edits { return t.edits }

// With returns a view with more edits. The base of a change is such a view.
func (t *Tree) With(edits Edits) *Tree {
	if len(edits) == 0 {
		return t
	}
	view := &Tree{root: t.root, edits: Edits{}, edited: map[string][]string{}, disk: t.disk, merged: new(sync.Map), reads: t.reads}
	maps.Copy(view.edits, t.edits)
	maps.Copy(view.edits, edits)
	seen := map[string]bool{}
	for name := range view.edits {
		for ; name != "." && name != "/" && !seen[name]; name = path.Dir(name) {
			seen[name] = true
			view.edited[path.Dir(name)] = append(view.edited[path.Dir(name)], path.Base(name))
		}
	}
	return view
}

// Recording returns a view that adds to reads each file and folder that it is asked for,
// found or not, and each link on the way. It is not safe for concurrent use.
func (t *Tree) Recording(reads map[string]bool) *Tree {
	view := *t
	view.reads = reads
	return &view
}

func (t *Tree) record(dir, name string) {
	if t.reads != nil {
		t.reads[path.Join(dir, name)] = true
	}
}

// Resolve follows symbolic links and returns the real name and its type.
func (t *Tree) Resolve(name string) (string, fs.FileMode, error) {
	resolved, kind, err := t.resolve(name)
	if err != nil {
		return "", 0, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return resolved, kind, nil
}

func (t *Tree) resolve(name string) (string, fs.FileMode, error) {
	if path.IsAbs(name) {
		return "", 0, ErrOutside
	}
	at, kind, links := ".", fs.ModeDir, 0
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		switch {
		case part == "" || part == ".":
			continue
		case !kind.IsDir():
			t.record(at, "")
			return "", 0, fs.ErrNotExist
		case part == ".." && at == ".":
			return "", 0, ErrOutside
		case part == "..":
			at = path.Dir(at)
			continue
		}
		entries, err := t.entries(at)
		if err != nil {
			return "", 0, err
		}
		i, found := slices.BinarySearchFunc(entries, part, byName)
		if found && entries[i].Type&(fs.ModeSymlink|absentType) == 0 {
			at, kind = join(at, part), entries[i].Type
			continue
		}
		if t.record(at, part); !found {
			return "", 0, fs.ErrNotExist
		}
		if entries[i].Type == absentType {
			return "", 0, &AbsentError{join(at, part), cmp.Or(t.edits[join(at, part)].Absent, ErrNotRegular.Error())}
		}
		if links++; links > maxLinks {
			return "", 0, ErrLinkLoop
		}
		destination, err := t.ReadLink(join(at, part))
		if err != nil {
			return "", 0, err
		}
		if path.IsAbs(destination) {
			return "", 0, ErrOutside
		}
		rest = destination + "/" + rest
	}
	t.record(at, "")
	return at, kind, nil
}

// ReadLink returns the destination of a link that Walk or List gave.
func (t *Tree) ReadLink(name string) (string, error) {
	if edit, isEdited := t.edits[name]; isEdited {
		return string(edit.Data), nil
	}
	destination, err := os.Readlink(t.diskPath(name))
	return filepath.ToSlash(destination), cause(err)
}

// IsDir reports whether name leads to a folder in the repository.
func (t *Tree) IsDir(name string) bool {
	_, kind, err := t.resolve(name)
	return err == nil && kind.IsDir()
}

// IsFile reports whether name leads to a regular file in the repository.
func (t *Tree) IsFile(name string) bool {
	_, kind, err := t.resolve(name)
	return err == nil && kind.IsRegular()
}

// ReadFile returns a file's bytes, which the caller must not change. With
// ErrTooLarge it returns the start of the file, to tell what kind it is.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	data, err := t.read(name)
	if err != nil {
		return data, &fs.PathError{Op: "read", Path: name, Err: cause(err)}
	}
	return data, nil
}

func (t *Tree) read(name string) ([]byte, error) {
	if data, isKept := t.disk.recall(name); isKept && t.edits == nil && t.reads == nil {
		return data, nil
	}
	resolved, kind, err := t.resolve(name)
	if err != nil {
		return nil, err
	}
	if !kind.IsRegular() {
		return nil, ErrNotRegular
	}
	if edit, isEdited := t.edits[resolved]; isEdited {
		if len(edit.Data) > manifest.MaxFileSize {
			return edit.Data[:peekBytes], ErrTooLarge
		}
		return edit.Data, nil
	}
	if data, isKept := t.disk.recall(resolved); isKept {
		return data, nil
	}
	data, err := readRegular(t.diskPath(resolved))
	if err == nil {
		t.disk.keep(resolved, data)
	}
	return data, err
}

func readRegular(name string) ([]byte, error) {
	// O_NONBLOCK spares the four system calls that would set and clear it.
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > manifest.MaxFileSize {
		start := make([]byte, peekBytes)
		n, _ := io.ReadFull(file, start)
		return start[:n], ErrTooLarge
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

func (t *Tree) diskPath(name string) string {
	return t.root + string(filepath.Separator) + filepath.FromSlash(name)
}

// cause drops the path on disk from an error, as reports name files from the root.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// Under reports whether name is dir or lies below it.
func Under(name, dir string) bool {
	return dir == "." || strings.HasPrefix(name, dir) && (len(name) == len(dir) || name[len(dir)] == '/')
}
