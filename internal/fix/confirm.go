package fix

import (
	"cmp"
	"slices"

	"github.com/kubevet/kubevet/internal/finding"
)

// The bounds on confirming one set of proposals. The first trials, which settle all but
// the suspects, may render as much as the fixes reach.
const (
	freeTrials  = 2
	mostTrials  = 12
	mostRenders = 100
)

// Fault is a finding without its place, which a fix may change.
type Fault struct {
	Severity finding.Severity
	Rule     finding.Rule
	Message  string
}

// Proposal is a fix with the faults that it must clear, one for each time that they occur.
type Proposal struct {
	*finding.Fix
	Clears []Fault
}

// Trial is the verdict on all that some fixes reach, without and with them.
type Trial struct {
	Before []Fault
	After  []Target
	// Renders counts the builds that it took, and its other work in builds of the same cost.
	Renders int
	// Keep makes the fixed state the one that later trials start from.
	Keep func()
}

// Target is one deployment in a trial.
type Target struct {
	Faults []Fault
	Reads  func(file string) bool
}

// Disjoint drops the proposals that share a line with a shorter or an earlier one.
// Shorter ones go first, so that fields which are moved one by one keep their order.
func Disjoint(proposals []*Proposal) []*Proposal {
	slices.SortStableFunc(proposals, func(a, b *Proposal) int { return cmp.Compare(a.EndLine-a.Line, b.EndLine-b.Line) })
	isTaken := map[finding.Place]bool{}
	return slices.DeleteFunc(proposals, func(p *Proposal) bool {
		for line := p.Line; line <= p.EndLine; line++ {
			if isTaken[finding.Place{File: p.File, Line: line}] {
				return true
			}
		}
		for line := p.Line; line <= p.EndLine; line++ {
			isTaken[finding.Place{File: p.File, Line: line}] = true
		}
		return false
	})
}

// Confirm returns those of the disjoint proposals that, together, clear their faults and add none.
// It tries them all at once, and takes a failed batch apart for as long as the bounds allow.
// try is given the fixes confirmed so far, and the batch to add to them.
func Confirm(proposals []*Proposal, try func(confirmed, batch []*finding.Fix) Trial) (confirmed []*finding.Fix) {
	waiting := [][]*Proposal{proposals}
	for trials, renders := 0, 0; len(waiting) > 0 && trials < mostTrials && (trials < freeTrials || renders < mostRenders); {
		batch := waiting[0]
		if waiting = waiting[1:]; len(batch) == 0 {
			continue
		}
		fixes := make([]*finding.Fix, len(batch))
		for i, p := range batch {
			fixes[i] = p.Fix
		}
		trial := try(confirmed, fixes)
		trials, renders = trials+1, renders+trial.Renders
		others, suspects := trial.blame(batch)
		if len(suspects) == 0 {
			confirmed = append(confirmed, fixes...)
			trial.Keep()
			continue
		}
		waiting = slices.Insert(waiting, 0, others)
		if half := len(suspects) / 2; half > 0 {
			waiting = append(waiting, suspects[:half], suspects[half:])
		}
	}
	return confirmed
}

// blame picks out the proposals that may have left a fault or added one.
func (t Trial) blame(batch []*Proposal) (others, suspects []*Proposal) {
	// surplus is how many more of a fault there are than there should be.
	surplus, isTargeted := map[Fault]int{}, map[Fault]bool{}
	for _, fault := range t.Before {
		surplus[fault]--
	}
	for _, p := range batch {
		for _, fault := range p.Clears {
			surplus[fault]++
			isTargeted[fault] = true
		}
	}
	for _, target := range t.After {
		for _, fault := range target.Faults {
			surplus[fault]++
		}
	}
	harmed := slices.DeleteFunc(slices.Clone(t.After), func(target Target) bool {
		return !slices.ContainsFunc(target.Faults, func(fault Fault) bool { return surplus[fault] > 0 && !isTargeted[fault] })
	})
	for _, p := range batch {
		if slices.ContainsFunc(p.Clears, func(fault Fault) bool { return surplus[fault] > 0 }) ||
			slices.ContainsFunc(harmed, func(target Target) bool { return target.Reads(p.File) }) {
			suspects = append(suspects, p)
		} else {
			others = append(others, p)
		}
	}
	if len(suspects) == 0 && len(harmed) > 0 { // through another deployment, so any of them may be the cause
		return nil, batch
	}
	return others, suspects
}
