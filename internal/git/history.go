package git

import (
	"cmp"
	"context"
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
	defer r.close()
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
	// Tags are followed to their commits anyway.
	ref = strings.TrimSuffix(strings.TrimSuffix(ref, "^{}"), "^{commit}")
	last := strings.LastIndexAny(ref, "~^")
	if last < 0 {
		return r.named(ref)
	}
	n, err := strconv.Atoi(cmp.Or(ref[last+1:], "1"))
	if err != nil || n < 0 {
		return nil, unknownName(ref)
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
	if branch, suffix, _ := strings.Cut(name, "@{"); suffix == "u}" || suffix == "upstream}" {
		name = r.upstream(branch)
	}
	if name == "@" {
		name = "HEAD"
	}
	if plumbing.IsHash(name) {
		c, err := r.commit(plumbing.NewHash(name))
		if errors.Is(err, errMissing) || errors.Is(err, errPartial) {
			err = ErrNoRef
		}
		return c, err
	}
	for _, rule := range plumbing.RefRevParseRules {
		// Files such as "config" sit beside HEAD and read as a zero hash.
		ref, err := storer.ResolveReference(r.refs, plumbing.ReferenceName(fmt.Sprintf(rule, name)))
		if err == nil && !ref.Hash().IsZero() {
			return r.commit(ref.Hash())
		}
		if name == "HEAD" && errors.Is(err, plumbing.ErrReferenceNotFound) {
			return nil, errNoCommit
		}
	}
	if digits := strings.ToLower(name); len(digits) >= 4 && strings.Trim(digits, "0123456789abcdef") == "" {
		return r.abbreviated(digits)
	}
	return nil, unknownName(name)
}

// unknownName tells a typo from the forms of git's syntax that are not read here, such as main@{1}.
func unknownName(name string) error {
	if strings.ContainsAny(name, "{:") || strings.Contains(name, "..") {
		return fmt.Errorf(`%w, as this form is not supported; pass the commit that "git rev-parse" prints`, ErrNoRef)
	}
	return ErrNoRef
}

// upstream gives the reference that a branch tracks, or "".
func (r *Repository) upstream(branch string) string {
	if head, err := r.refs.Reference(plumbing.HEAD); err == nil && (branch == "" || branch == "HEAD") {
		branch = head.Target().Short()
	}
	tracking := r.config.Section("branch").Subsection(branch)
	if remote := tracking.Option("remote"); remote != "." {
		return strings.Replace(tracking.Option("merge"), "refs/heads/", "refs/remotes/"+remote+"/", 1)
	}
	return tracking.Option("merge")
}

func (r *Repository) abbreviated(digits string) (*commit, error) {
	var found *commit
	for _, hash := range r.store().withPrefix(digits) {
		c, err := r.commit(hash)
		if err != nil {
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
