package render

import (
	"errors"
	"io/fs"
	"regexp"
	"slices"

	"github.com/kubevet/kubevet/internal/git"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// checkout is another repository, or another revision of this one, on disk.
type checkout struct {
	index *inputs.Index
	err   error
}

// unpacked tells a worker where a checkout is, or why there is none.
type unpacked struct{ Root, Failure string }

func (r *Renderer) unpacked(source recipe.Repository) unpacked {
	index, err := r.Checkout(source)
	if err != nil {
		return unpacked{Failure: err.Error()}
	}
	return unpacked{Root: index.Tree.Root()}
}

var commitName = regexp.MustCompile(`^[0-9a-f]{40}$`)

// Checkout brings a source to disk, once in a run. Both trees of a change thus see the same commit of a branch.
func (r *Renderer) Checkout(source recipe.Repository) (*inputs.Index, error) {
	made := r.pool.checkouts.Get(source, func() checkout {
		root, err := r.unpack(source)
		if err != nil {
			return checkout{err: err}
		}
		return checkout{index: openCheckout(root)}
	})
	return made.index, made.err
}

func (r *Renderer) unpack(source recipe.Repository) (string, error) {
	if source.IsSelf {
		root, err := r.pool.store.Unpack(r.ctx, source.Revision, func() ([]byte, error) { return git.Export(r.Index.Tree.Root(), source.Revision) })
		if err == nil {
			return root, nil
		}
		if !commitName.MatchString(source.Revision) {
			return "", errors.New("this clone does not hold it; fetch it, as actions/checkout does with fetch-depth: 0")
		}
	}
	return r.pool.store.Repository(r.ctx, source)
}

func openCheckout(root string) *inputs.Index {
	tree, leftOut := repo.Open(root), repo.Edits{}
	var files []string
	tree.Walk(".", func(name string, kind fs.FileMode) bool {
		if !kind.IsDir() {
			files = append(files, name)
		} else if entries, _ := tree.List(name); len(entries) == 0 { // git holds no empty folder
			leftOut[name] = repo.Edit{Absent: "archives leave out git submodules"}
		}
		return true
	})
	slices.Sort(files)
	return inputs.NewListedIndex(tree.With(leftOut), files)
}
