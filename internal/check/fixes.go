package check

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/change"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/fix"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/secret"
)

// correctable is what a record keeps of a problem that has a correction.
type correctable struct {
	manifest.Correction
	isInSecret bool
}

// fileFixes is the work on the fixes of one file.
type fileFixes struct {
	name string
	// records are all that are placed in the file, and owners the deployments that they come from.
	records []*record
	owners  map[*deploy.Deployment]bool
	// proposers maps each proposed fix to the records that it is for.
	proposers map[*finding.Fix][]*record
	confirmed []*finding.Fix
}

// attachFixes gives records their fixes, where a trial confirms them. A comparison leaves existing findings alone.
func (c *Checker) attachFixes(ctx context.Context, results []*result, delta *change.Change) {
	files := filesToFix(results)
	if len(files) == 0 {
		return
	}
	t := newTrials(c, delta, len(files))
	open := slices.Concat(parallel.Map(files, func(file *fileFixes) []*fix.Proposal {
		if !fix.IsWritable(c.head.index.Tree, file.name) {
			return nil
		}
		text := c.head.index.Text(file.name)
		return t.tryDocuments(file, text, file.propose(text, c.input.Secrets))
	})...)
	inTree := fix.ByFile(fix.Confirm(open, t.ofTree(ctx)))
	for _, file := range files {
		for _, confirmed := range slices.Concat(file.confirmed, inTree[file.name]) {
			// A trial may have shown the gate a Secret that the mistake hid.
			if c.input.Secrets.PassesSource(confirmed.Old + "\n" + confirmed.Text) {
				for _, r := range file.proposers[confirmed] {
					r.Fix = confirmed
				}
			}
		}
	}
}

func (r *record) wantsFix() bool {
	return r.correctable != nil && !r.Approximate && !r.isIgnored && r.Status != finding.Existing
}

func filesToFix(results []*result) (files []*fileFixes) {
	byName := map[string]*fileFixes{}
	for _, one := range results {
		for _, r := range one.records {
			if r.wantsFix() && !one.deployment.IsStream() && byName[r.File] == nil {
				byName[r.File] = &fileFixes{name: r.File, owners: map[*deploy.Deployment]bool{}}
			}
		}
	}
	for _, one := range results {
		for _, r := range one.records {
			if file := byName[r.File]; file != nil && one.deployment != nil {
				file.records, file.owners[one.deployment] = append(file.records, r), true
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		files = append(files, byName[name])
	}
	return files
}

// propose makes one proposal of all the records that ask for the same fix.
func (file *fileFixes) propose(text []byte, gate *secret.Gate) (proposals []*fix.Proposal) {
	lines := strings.Split(string(text), "\n")
	same, isSecret := map[finding.Fix]*fix.Proposal{}, map[*fix.Proposal]bool{}
	file.proposers = map[*finding.Fix][]*record{}
	for _, r := range file.records {
		if !r.wantsFix() {
			continue
		}
		proposed := fix.Propose(lines, r.Place, r.correctable.Correction)
		if proposed == nil || !gate.PassesSource(proposed.Old+"\n"+proposed.Text) {
			continue
		}
		p := same[*proposed]
		if p == nil {
			p = &fix.Proposal{Fix: proposed}
			same[*proposed], proposals = p, append(proposals, p)
		}
		p.Clears, file.proposers[p.Fix] = append(p.Clears, r.fault), append(file.proposers[p.Fix], r)
		if r.correctable.isInSecret && !secret.IsOutline(proposed.Text) {
			isSecret[p] = true
		}
	}
	return fix.Disjoint(slices.DeleteFunc(proposals, func(p *fix.Proposal) bool { return isSecret[p] }))
}
