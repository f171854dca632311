package git

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

const (
	notCheckedOut  = `the submodule is not checked out; run "git submodule update --init --recursive", or set "submodules: recursive" on the checkout step`
	outsideSparse  = `it is outside the sparse checkout; add it with "git sparse-checkout add", or check out everything`
	lacksOldCommit = `the submodule's old commit cannot be read; fetch it ("fetch-depth: 0" on the checkout step), or check without a base`
)

// Absent is a tracked path whose content is not at hand.
type Absent struct {
	// Reason says why, and what to do about it.
	Path, Reason string
}

// Absent lists the submodules that are not checked out and what lies outside a
// sparse checkout, in name order. A folder stands for everything in it.
func (r *Repository) Absent() []Absent {
	reasons := r.absent()
	for _, e := range r.stage().entries {
		if e.Mode == filemode.Submodule {
			if inner, err := r.submodule(e.Name); err == nil {
				for _, absent := range inner.Absent() {
					reasons[absent.Path] = absent.Reason
				}
			}
		}
	}
	return reasons.sorted()
}

// reasons maps a path to why it is not at hand.
type reasons map[string]string

// absent is Absent without looking into submodules.
func (r *Repository) absent() reasons {
	found, present := reasons{}, map[string]bool{r.dir: true}
	var sparse []string
	for _, e := range r.stage().entries {
		// The bit alone proves nothing: people also set it to hide their own edits from git.
		if e.SkipWorktree {
			if _, err := os.Lstat(filepath.Join(r.root, e.Name)); err != nil {
				sparse = append(sparse, e.Name)
				continue
			}
		}
		if e.Mode == filemode.Submodule {
			if files, _ := os.ReadDir(filepath.Join(r.root, e.Name)); len(files) == 0 {
				found[e.Name] = notCheckedOut
			}
		}
		for dir := path.Dir(e.Name); !present[dir]; dir = path.Dir(dir) {
			present[dir] = true
		}
	}
	for _, top := range sparse {
		for !present[path.Dir(top)] {
			top = path.Dir(top)
		}
		found[top] = outsideSparse
	}
	return found
}

// of gives the reason for a name or for a folder above it, or "".
func (all reasons) of(name string) string {
	for len(all) > 0 && name != "." && all[name] == "" {
		name = path.Dir(name)
	}
	return all[name]
}

func (all reasons) sorted() []Absent {
	var list []Absent
	for _, name := range slices.Sorted(maps.Keys(all)) {
		list = append(list, Absent{name, all[name]})
	}
	return list
}
