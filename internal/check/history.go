package check

import (
	"path"
	"slices"

	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// history is the verdict on the base of a change. A nil history has no past.
type history struct {
	side     *side
	outcomes []*outcome
	byName   map[string]*outcome
	// movable holds the outcomes of targets that are gone, whose resources may be somewhere else now.
	movable map[identity][]*outcome
	isGone  map[*outcome]bool
}

func newHistory(past *side, outcomes []*outcome, now []*discover.Target) *history {
	h := &history{side: past, outcomes: outcomes, byName: map[string]*outcome{}, movable: map[identity][]*outcome{}, isGone: map[*outcome]bool{}}
	remains := map[string]bool{"": true}
	for _, target := range now {
		remains[target.Name] = true
	}
	for _, one := range outcomes {
		h.byName[one.name()] = one
		if h.isGone[one] = !remains[one.name()]; h.isGone[one] {
			for id := range one.resources {
				h.movable[id] = append(h.movable[id], one)
			}
		}
	}
	return h
}

func (o *outcome) name() string {
	if o.target == nil {
		return ""
	}
	return o.target.Name
}

// had reports whether a file or folder was there before the change.
func (h *history) had(name string) bool {
	return h != nil && (h.side.index.Tree.IsDir(name) || h.side.index.Tree.IsFile(name))
}

// previous returns a resource as it was before the change: in the same target
// or, if the target is new, in the one that it seems to be renamed from.
func (h *history) previous(target *discover.Target, id identity) *manifest.Resource {
	if h == nil {
		return nil
	}
	if same := h.byName[target.Name]; same != nil {
		return same.resources[id]
	}
	holders := h.movable[id]
	if len(holders) > 1 {
		holders = keep(holders, func(one *outcome) bool { return path.Base(one.name()) == path.Base(target.Name) })
	}
	if len(holders) != 1 {
		return nil
	}
	return holders[0].resources[id]
}

// compare gives every entry of both sides its status. An entry is an existing
// one if the base has its rule and subject in the same target, or had them in a
// target that is gone or in another loose file. A known fault that reaches one more target is new.
func (h *history) compare(now []*outcome) {
	type key struct {
		target, subject string
		rule            finding.Rule
		severity        finding.Severity
	}
	const moved = "\x00"
	stayed := func(o *outcome) (string, bool) { return o.name(), true }
	isUnknown := map[string]bool{}
	for _, one := range now {
		isUnknown[one.name()] = one.isHidden
	}
	match := func(before, after func(*outcome) (string, bool)) {
		waiting := map[key][]*entry{}
		each := func(outcomes []*outcome, place func(*outcome) (string, bool), visit func(key, *entry)) {
			for _, one := range outcomes {
				target, takesPart := place(one)
				for i := range one.entries {
					if e := &one.entries[i]; takesPart && e.Status != finding.Existing && !e.isIgnored {
						visit(key{target, e.subject, e.Rule, e.Severity}, e)
					}
				}
			}
		}
		each(h.outcomes, before, func(k key, e *entry) { e.Status, waiting[k] = finding.Fixed, append(waiting[k], e) })
		each(now, after, func(k key, e *entry) {
			if e.Status = finding.New; len(waiting[k]) > 0 {
				// Of several faults in one field, the one that reads the same.
				i := max(0, slices.IndexFunc(waiting[k], func(old *entry) bool { return old.Message == e.Message }))
				e.Status, waiting[k][i].Status = finding.Existing, finding.Existing
				waiting[k] = slices.Delete(waiting[k], i, i+1)
			}
		})
	}
	match(stayed, stayed)
	isLoose := func(o *outcome) bool { return o.target != nil && o.target.IsLoose() }
	match(func(o *outcome) (string, bool) { return moved, h.isGone[o] || isLoose(o) },
		func(o *outcome) (string, bool) { return moved, h.byName[o.name()] == nil || isLoose(o) })
	// What no longer renders has not been mended.
	for _, one := range h.outcomes {
		for i := range one.entries {
			if isUnknown[one.name()] && one.entries[i].Resource != nil {
				one.entries[i].Status = finding.Existing
			}
		}
	}
}
