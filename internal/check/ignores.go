package check

import (
	"bytes"
	"slices"

	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/ignore"
	"github.com/kubevet/kubevet/internal/kustomize"
)

// findComments notes the files that an outcome read or blames which hold an ignore comment.
func (s *side) findComments(one *outcome) {
	var names []string
	if one.target != nil && (one.target.IsBuilt() || one.total() > 0) {
		for _, input := range one.target.Inputs.Files {
			if input.Role != kustomize.Chart && input.Role != kustomize.Data && input.Role != kustomize.SecretData {
				names = append(names, input.Name)
			}
		}
	}
	for _, blamed := range one.entries {
		names = append(names, blamed.File)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if bytes.Contains(s.text(name), []byte(ignore.Marker)) {
			one.commented = append(one.commented, name)
		}
	}
}

// applyIgnores marks the entries that are ignored, and adds to the last outcome what is wrong with the ignores.
func (s *side) applyIgnores(outcomes []*outcome) {
	ignores := ignore.New(s.settings.ConfigName, s.settings.Ignores)
	// doubted holds the files of which some reader gave no verdict.
	read, doubted, isChecked := map[string]bool{}, map[string]bool{}, map[*discover.Target]bool{}
	isComplete := s.discovers() && slices.Contains(s.Paths, ".")
	for _, one := range outcomes {
		if one.target != nil {
			isChecked[one.target], isComplete = !one.isHidden, isComplete && len(one.failures) == 0
		}
		for _, name := range one.commented {
			if !read[name] {
				read[name] = true
				ignores.AddComments(name, s.text(name))
			}
		}
		for i := range one.entries {
			one.entries[i].isIgnored = ignores.Hides(&one.entries[i].Finding)
		}
	}
	for _, target := range s.everything {
		if !isChecked[target] {
			isComplete = isComplete && !s.settings.Offline && len(outcomes) > len(s.everything)
			for _, input := range target.Inputs.Files {
				doubted[input.Name] = true
			}
		}
	}
	whole := outcomes[len(outcomes)-1]
	isCovered := func(file string) bool { return !doubted[file] && len(s.settings.TargetDirs) == 0 }
	for _, complaint := range ignores.Complaints(isCovered, isComplete) {
		whole.entries = append(whole.entries, entry{Finding: complaint, subject: complaint.File + complaint.Message})
	}
}
