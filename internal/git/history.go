package git

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

// Head returns the commit that is checked out, and its parents, which are known even in a shallow clone.
func (r *Repository) Head() (name string, parents []string, err error) {
	head, err := r.resolve("HEAD")
	if err != nil {
		return "", nil, err
	}
	for _, parent := range head.parents {
		parents = append(parents, parent.String())
	}
	return head.hash.String(), parents, nil
}

// resolve finds the commit of a name or hash, followed by any ~N and ^N.
func (r *Repository) resolve(ref string) (*commit, error) {
	if err := r.readable(); err != nil {
		return nil, err
	}
	c, err := r.revision(ref)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ref, err)
	}
	return c, nil
}

func (r *Repository) revision(ref string) (*commit, error) {
	last := strings.LastIndexAny(ref, "~^")
	if last < 0 {
		return r.named(ref)
	}
	n, err := strconv.Atoi(cmp.Or(ref[last+1:], "1"))
	if err != nil || n < 0 {
		return nil, ErrNoRef
	}
	generations, parent := n, 1
	if ref[last] == '^' {
		generations, parent = min(n, 1), n
	}
	c, err := r.revision(ref[:last])
	for ; err == nil && generations > 0; generations-- {
		if parent > len(c.parents) {
			return nil, ErrNoRef
		}
		c, err = r.commit(c.parents[parent-1])
	}
	return c, err
}

func (r *Repository) named(name string) (*commit, error) {
	if name == "@" {
		name = "HEAD"
	}
	if plumbing.IsHash(name) {
		c, err := r.commit(plumbing.NewHash(name))
		if errors.Is(err, ErrShallow) && !r.isShallow() {
			err = ErrNoRef
		}
		return c, err
	}
	for _, rule := range plumbing.RefRevParseRules {
		// Files such as "config" sit beside HEAD and read as a zero hash.
		ref, err := storer.ResolveReference(r.storage, plumbing.ReferenceName(fmt.Sprintf(rule, name)))
		if err == nil && !ref.Hash().IsZero() {
			return r.commit(ref.Hash())
		}
	}
	return r.abbreviated(strings.ToLower(name))
}

func (r *Repository) abbreviated(digits string) (*commit, error) {
	prefix, err := hex.DecodeString(digits[:len(digits)&^1])
	if err != nil || len(digits) < 4 {
		return nil, ErrNoRef
	}
	hashes, err := r.storage.HashesWithPrefix(prefix)
	if err != nil {
		return nil, err
	}
	var found *commit
	for _, hash := range hashes {
		c, err := r.commit(hash)
		if err != nil || !strings.HasPrefix(hash.String(), digits) {
			continue
		}
		if found != nil && found != c {
			return nil, fmt.Errorf("it is ambiguous, so there is %w", ErrNoRef)
		}
		found = c
	}
	if found == nil {
		return nil, ErrNoRef
	}
	return found, nil
}

// MergeBase returns the best common ancestor of ref and HEAD.
func (r *Repository) MergeBase(ctx context.Context, ref string) (string, error) {
	other, err := r.resolve(ref)
	if err != nil {
		return "", err
	}
	head, err := r.resolve("HEAD")
	if err != nil {
		return "", err
	}
	candidates, err := r.commonAncestors(ctx, head, other)
	if err != nil {
		return "", err
	}
	if len(candidates) == 0 {
		if r.isShallow() {
			return "", fmt.Errorf("the merge base of %s and HEAD: %w", ref, ErrShallow)
		}
		return "", fmt.Errorf("%s and HEAD have no history in common", ref)
	}
	// Equal or skewed dates can bring up an ancestor of the best one first.
	best := candidates[0]
	for _, candidate := range candidates[1:] {
		common, err := r.commonAncestors(ctx, best, candidate)
		if err != nil {
			return "", err
		}
		if slices.Contains(common, best) {
			best = candidate
		}
	}
	return best.hash.String(), nil
}

// commonAncestors walks back from both commits, newest first, and stops once
// all that is left lies behind a common ancestor. go-git's own search reads
// the whole history, and fails at the edge of a shallow clone.
func (r *Repository) commonAncestors(ctx context.Context, left, right *commit) ([]*commit, error) {
	const fromLeft, fromRight, behind = 1, 2, 4
	marks := map[*commit]int{}
	var queue, found []*commit
	mark := func(c *commit, with int) {
		if marks[c]&with != with {
			marks[c] |= with
			at, _ := slices.BinarySearchFunc(queue, c, func(a, b *commit) int { return cmp.Compare(a.time, b.time) })
			queue = slices.Insert(queue, at, c)
		}
	}
	mark(left, fromLeft)
	mark(right, fromRight)
	for slices.ContainsFunc(queue, func(c *commit) bool { return marks[c]&behind == 0 }) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		c := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		inherited := marks[c]
		if inherited == fromLeft|fromRight {
			inherited |= behind
			if !slices.Contains(found, c) {
				found = append(found, c)
			}
		}
		for _, hash := range c.parents {
			parent, err := r.commit(hash)
			if err == nil {
				mark(parent, inherited)
			} else if !errors.Is(err, ErrShallow) {
				return nil, err
			}
		}
	}
	return slices.DeleteFunc(found, func(c *commit) bool { return marks[c]&behind != 0 }), nil
}
