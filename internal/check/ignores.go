package check

import (
	"bytes"
	"slices"

	"github.com/kubevet/kubevet/internal/change"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/ignore"
)

// findComments notes the files that a result read or blames which hold an ignore comment.
func (r *revision) findComments(one *result) {
	var names []string
	if one.deployment != nil && (one.deployment.IsBuilt() || one.resources() > 0) {
		for _, input := range r.index.Of(one.deployment).Files {
			if input.Role.IsYAML() {
				names = append(names, input.Name)
			}
		}
	}
	for _, blamed := range one.records {
		names = append(names, blamed.File)
	}
	slices.Sort(names)
	one.commented = slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		search := func() bool { return bytes.Contains(r.index.Text(name), []byte(ignore.Marker)) }
		if d := one.deployment; d != nil && d.IsLoose() && name == d.Path { // there may be too many to remember
			return !search()
		}
		return !r.hasComments.Get(name, search)
	})
}

// applyIgnores marks the records that are ignored, and adds to the last result what is wrong with the ignores.
func (r *revision) applyIgnores(results []*result, delta *change.Change) {
	ignores, all := ignore.New(r.settings.ConfigName, r.settings.Ignores), r.model().Snapshot.Deployments
	// doubted holds the files of which some reader gave no verdict.
	read, doubted, isChecked := map[string]bool{}, map[string]bool{}, map[*deploy.Deployment]bool{}
	isComplete := len(r.settings.TargetDirs) == 0 && !r.settings.Plain && slices.Contains(r.index.Paths, ".") &&
		(delta == nil || delta.Files.Has(r.settings.ConfigName))
	for _, one := range results {
		isChecked[one.deployment], isComplete = !one.hasFailed, isComplete && len(one.failures) == 0
		for _, name := range one.commented {
			if !read[name] {
				read[name] = true
				ignores.AddComments(name, r.index.Text(name))
			}
		}
		for _, found := range one.records {
			found.isIgnored = ignores.Hides(&found.Finding)
		}
	}
	for _, d := range all {
		if !isChecked[d] {
			isComplete = isComplete && !r.settings.Offline && len(results) > len(all)
			for _, input := range r.index.Of(d).Files {
				doubted[input.Name] = true
			}
		}
	}
	// A comparison runs all rules on unchanged objects only if it edits a file with ignore comments.
	isCovered := func(file string) bool {
		return !doubted[file] && len(r.settings.TargetDirs) == 0 && (delta == nil || delta.Files.Has(file))
	}
	whole := results[len(results)-1]
	for _, complaint := range ignores.Complaints(isCovered, isComplete) {
		whole.records = append(whole.records, &record{Finding: complaint, subject: complaint.File + complaint.Message})
	}
}
