package repo

import (
	"io/fs"
	"os"
	"slices"
	"strings"
)

// List returns a folder's entries, sorted by name. The caller must not change them.
func (t *Tree) List(dir string) ([]Entry, error) {
	resolved, kind, err := t.resolve(dir)
	if err == nil && !kind.IsDir() {
		err = fs.ErrNotExist
	}
	var entries []Entry
	if err == nil {
		entries, err = t.entries(resolved)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "list", Path: dir, Err: err}
	}
	return entries, nil
}

// Walk visits everything below dir in name order, without following links.
// A folder is entered when visit returns true for it. One that cannot be
// listed does not stop the walk; it comes back among the errors.
func (t *Tree) Walk(dir string, visit func(name string, kind fs.FileMode) bool) []*fs.PathError {
	entries, err := t.List(dir)
	if err != nil {
		return []*fs.PathError{{Op: "list", Path: dir, Err: cause(err)}}
	}
	var unlisted []*fs.PathError
	for _, entry := range entries {
		if name := join(dir, entry.Name); visit(name, entry.Type) && entry.Type.IsDir() {
			unlisted = append(unlisted, t.Walk(name, visit)...)
		}
	}
	return unlisted
}

func byName(entry Entry, name string) int { return strings.Compare(entry.Name, name) }

// entries lists a folder whose name is free of links.
func (t *Tree) entries(dir string) ([]Entry, error) {
	children, isEdited := t.edited[dir]
	if !isEdited {
		return t.diskEntries(dir)
	}
	if cached, ok := t.merged.Load(dir); ok {
		return cached.([]Entry), nil
	}
	kinds := map[string]fs.FileMode{}
	// Where the edits have a folder, the disk may have a file, a link or nothing.
	if resolved, kind, _ := (&Tree{root: t.root, disk: t.disk}).resolve(dir); resolved == dir && kind.IsDir() {
		onDisk, err := t.diskEntries(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range onDisk {
			kinds[entry.Name] = entry.Type
		}
	}
	for _, child := range children {
		if kind, exists := t.editedKind(join(dir, child)); exists {
			kinds[child] = kind
		} else {
			delete(kinds, child)
		}
	}
	entries := make([]Entry, 0, len(kinds))
	for name, kind := range kinds {
		entries = append(entries, Entry{name, kind})
	}
	slices.SortFunc(entries, func(a, b Entry) int { return byName(a, b.Name) })
	t.merged.Store(dir, entries)
	return entries, nil
}

// editedKind gives the type of a name that edits touch. As in git, a folder left empty is gone.
func (t *Tree) editedKind(name string) (kind fs.FileMode, exists bool) {
	if edit, isEdited := t.edits[name]; isEdited && !edit.Deleted {
		if edit.Absent != "" {
			return absentType, true
		}
		if edit.IsLink {
			return fs.ModeSymlink, true
		}
		return 0, true
	}
	if _, holdsEdits := t.edited[name]; !holdsEdits {
		return 0, false
	}
	below, err := t.entries(name)
	return fs.ModeDir, err != nil || len(below) > 0
}

func (t *Tree) diskEntries(dir string) ([]Entry, error) {
	if cached, ok := t.disk.listings.Load(dir); ok {
		return cached.([]Entry), nil
	}
	found, err := os.ReadDir(t.diskPath(dir))
	if err != nil {
		return nil, cause(err)
	}
	entries := make([]Entry, 0, len(found))
	for _, entry := range found {
		// .git holds the token that checked the repository out.
		if entry.Name() != ".git" {
			entries = append(entries, Entry{entry.Name(), entry.Type()})
		}
	}
	t.disk.listings.Store(dir, entries)
	return entries, nil
}
