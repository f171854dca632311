package check

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/change"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/git"
	"github.com/kubevet/kubevet/internal/ignore"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/schema"
)

// compare opens the base of a change, and works out what the change reaches.
func (c *Checker) compare(ctx context.Context, base *git.Base) (*revision, *change.Change, error) {
	edits := absentEdits(base.Uncompared)
	maps.Copy(edits, base.Edits)
	head, tree, files := c.head, c.head.index.Tree.With(edits), inputs.NewFileSet(slices.Sorted(maps.Keys(edits)))
	settings, err := c.input.Configure(tree)
	if err != nil {
		return nil, nil, err
	}
	catalog := head.schemas.Catalog
	if changesSchemas(settings, head.settings, files) {
		if catalog, err = c.openCatalog(ctx, tree, settings); err == nil {
			err = catalog.Wait()
		}
		if err != nil {
			return nil, nil, err
		}
	}
	past, relinks := c.newRevision(ctx, tree, settings, catalog), changesLinks(head.index.Tree, edits)
	past.schemas.Inherit(head.schemas)
	if past.renderer.Inherit(head.renderer, files); !relinks {
		past.index.Inherit(head.index, files)
	}
	hasIgnore := func(name string) bool {
		return bytes.Contains(head.index.Text(name), []byte(ignore.Marker)) || bytes.Contains(past.index.Text(name), []byte(ignore.Marker))
	}
	parallel.Map([]*revision{head, past}, func(r *revision) bool { return r.model() != nil })
	return past, change.Compare(past.model(), head.model(), files, change.Options{
		ReachesAll: relinks || catalog != head.schemas.Catalog || files.Has(head.settings.ConfigName),
		Rejudges:   slices.ContainsFunc(files.Names, hasIgnore),
	}), nil
}

// changesSchemas reports whether the pins, or a schema that is kept in the repository, differ.
func changesSchemas(before, now Settings, changed inputs.FileSet) bool {
	if !slices.Equal(before.clusterVersions(), now.clusterVersions()) {
		return true
	}
	if before.KubernetesVersion != now.KubernetesVersion || before.ArgoCDVersion != now.ArgoCDVersion || before.GatewayAPIVersion != now.GatewayAPIVersion ||
		before.FluxVersion != now.FluxVersion || !slices.Equal(before.SourceList, now.SourceList) || !slices.Equal(before.LocationList, now.LocationList) || changed.Has("schemas") {
		return true
	}
	return slices.ContainsFunc(slices.Concat(now.SourceList, now.LocationList), func(location schema.Location) bool {
		name := location.Spec
		if fixed, _, isTemplate := strings.Cut(name, "{{"); isTemplate {
			name = path.Dir(fixed)
		}
		return location.InRepo && changed.Has(path.Clean(name))
	})
}

// changesLinks reports whether a change touches a symbolic link. What reads
// through a link is known only by where it leads, so anything may be affected.
func changesLinks(head *repo.Tree, edits repo.Edits) bool {
	for name, edit := range edits {
		entries, _ := head.List(path.Dir(name)) // a folder that is gone holds no link
		i, found := slices.BinarySearchFunc(entries, path.Base(name), func(entry repo.Entry, name string) int { return strings.Compare(entry.Name, name) })
		if edit.IsLink || found && entries[i].Type&fs.ModeSymlink != 0 {
			return true
		}
	}
	return false
}

// countUnaffected leaves out loose files that hold no manifest, as the count of checked targets does.
func (r *revision) countUnaffected(delta *change.Change) int {
	holdsNothing := func(d *deploy.Deployment) bool { return d.IsLoose() && !r.index.MayHold(d, "apiVersion") }
	selected := slices.DeleteFunc(slices.Clone(r.model().Snapshot.Selected), holdsNothing)
	return len(selected) - len(delta.Reached(selected))
}

// compareResults gives every record its status. What the change edits and could not be judged
// fails the run, even if it was broken before. A new finding moves to an edited line where it has one.
func compareResults(delta *change.Change, before, after []*result) {
	faultsOf := func(results []*result) (faults []change.Fault) {
		for _, one := range results {
			for _, r := range one.records {
				if !r.isIgnored {
					faults = append(faults, change.Fault{Finding: &r.Finding, Deployment: one.deployment, Object: r.object, Subject: r.subject})
				}
			}
		}
		return faults
	}
	delta.SetStatuses(faultsOf(before), faultsOf(after))
	var lines parallel.Memo[string, map[int]bool]
	editedLines := func(file string) map[int]bool {
		return lines.Get(file, func() map[int]bool { return delta.EditedLines(file) })
	}
	for _, one := range after {
		for _, r := range one.records {
			isEdited := one.deployment != nil && delta.Edits(one.deployment)
			if pair := delta.PairOf(r.object); pair != nil {
				isEdited = pair.IsEdited || r.source != "" && delta.Files.Has(r.source)
			} else if one.deployment != nil && !one.deployment.IsBuilt() {
				isEdited = delta.Files.Has(r.File)
			} else if isEdited && one.deployment.Origin == nil && r.Status == finding.Existing && r.Severity == finding.Error {
				isEdited = delta.Head.Renderer.Touches(one.deployment, delta.Files) // it may only have stopped being deployed
			}
			if r.hidesMore && isEdited && !r.isIgnored && (r.Severity == finding.Notice || r.Status == finding.Existing) {
				one.failures = append(one.failures, fmt.Sprintf("the change to %s was not checked: %s", one.name(), r.Message))
			}
			if isEdited && r.Severity == finding.Notice && r.Rule != finding.Placeholder { // the author must hear of it, though it is no news
				r.Status = finding.New
			}
			if r.Status == finding.New {
				moveToEditedEnd(&r.Finding, editedLines)
				one.moveToEditedCause(&r.Finding, editedLines)
			}
		}
	}
}

// moveToEditedEnd swaps a finding's place with a related one that is on an edited line, or failing that in an edited file.
func moveToEditedEnd(f *finding.Finding, editedLines func(file string) map[int]bool) {
	nearness := func(file string, line int) int {
		switch edited := editedLines(file); {
		case edited[line]:
			return 2
		case edited != nil:
			return 1
		}
		return 0
	}
	for i, other := range f.Related {
		if nearness(other.File, other.Line) > nearness(f.File, f.Line) {
			f.Related[i] = finding.Related{File: f.File, Line: f.Line, Message: f.Resource.Kind + " " + f.Resource.Name}
			f.Place, f.Excerpt = finding.Place{File: other.File, Line: other.Line}, ""
		}
	}
}

// moveToEditedCause puts a finding whose line is only the nearest one on an edited line that may have caused it.
func (r *result) moveToEditedCause(f *finding.Finding, editedLines func(file string) map[int]bool) {
	isEdited := func(at finding.Place) bool { return editedLines(at.File)[at.Line] }
	if !f.Approximate || r.deployment == nil || isEdited(f.Place) {
		return
	}
	kind := ""
	if f.Resource != nil {
		kind = f.Resource.Kind
	}
	causes := r.tracer.Causes(r.deployment, kind)
	if i := slices.IndexFunc(causes, isEdited); i >= 0 {
		f.Place, f.Related = causes[i], append(f.Related, finding.Related{File: f.File, Line: f.Line, Message: "the nearest line to its source"})
	}
}
