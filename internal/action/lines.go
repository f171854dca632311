package action

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/forge"
	"github.com/kubevet/kubevet/internal/git"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

// maxHeadDownloads bounds the requests for files, as a job has 1,000 an hour.
const maxHeadDownloads = 100

// atHead returns the report with the lines of the pull request's head, to which
// annotations and links refer. In a merge commit they differ wherever the base
// branch has changed the same file. Existing findings are left as they are.
func (r *Run) atHead(ctx context.Context, tree *repo.Tree, rep *finding.Report) *finding.Report {
	mapped := *rep
	mapped.Findings, mapped.Notes = slices.Clone(rep.Findings), slices.Clone(rep.Notes)
	if r.checkout.mergedInto == "" {
		return &mapped
	}
	byFile := map[string][]*finding.Finding{}
	var names []string
	for _, severity := range []finding.Severity{finding.Error, finding.Warning, finding.Notice} {
		for i := range mapped.Findings {
			if f := &mapped.Findings[i]; f.Severity == severity && f.Status != finding.Existing && f.Line > 0 {
				if byFile[f.File] == nil {
					names = append(names, f.File)
				}
				byFile[f.File] = append(byFile[f.File], f)
			}
		}
	}
	reader := headReader{run: r}
	var failures []error
	for _, name := range names {
		merged, err := tree.ReadFile(name)
		if err != nil {
			continue // it has no lines to speak of
		}
		atHead, err := reader.read(ctx, name, merged)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, err)
		}
		if err == nil {
			moveLines(byFile[name], merged, atHead)
			continue
		}
		for _, f := range byFile[name] {
			f.Approximate, f.Fix = true, nil
		}
	}
	if len(failures) > 0 {
		mapped.Notes = append(mapped.Notes, fmt.Sprintf(
			`Lines marked approximate may be those of the merge commit, as the head's files could not all be read: %v. Checking out with "fetch-depth: 2" avoids this.`, failures[0]))
	}
	return &mapped
}

// headReader gets files as the pull request's head has them.
type headReader struct {
	run       *Run
	downloads int
}

func (h *headReader) read(ctx context.Context, name string, merged []byte) ([]byte, error) {
	r := h.run
	if repository := r.checkout.repository; repository != nil {
		if data, err := repository.ReadFile(r.event.PullRequest.Head.SHA, name); err == nil || errors.Is(err, fs.ErrNotExist) {
			return data, err
		}
	}
	if r.pull == nil {
		return nil, errNoAPI
	}
	touched, _, _ := r.pull.Files(ctx) // it only saves downloads
	blob := git.BlobName(merged)
	if slices.ContainsFunc(touched, func(file forge.ChangedFile) bool { return file.Name == name && file.Blob == blob }) {
		return merged, nil
	}
	if h.downloads++; h.downloads > maxHeadDownloads {
		return nil, fmt.Errorf("there are more than %d", maxHeadDownloads)
	}
	return r.pull.ReadFile(ctx, name)
}

// moveLines renumbers findings from one version of a file to another. One on a
// line that the other lacks goes to the nearest line before it.
func moveLines(findings []*finding.Finding, from, to []byte) {
	if bytes.Equal(from, to) {
		return
	}
	toLines := lines(to)
	steps := difflib.NewMatcher(lines(from), toLines).GetOpCodes()
	for _, f := range findings {
		f.Fix = moveFix(f.Fix, steps)
		i := slices.IndexFunc(steps, func(step difflib.OpCode) bool { return f.Line <= step.I2 })
		if i < 0 {
			f.Line, f.Approximate = max(1, len(toLines)), true
			continue
		}
		step := steps[i]
		f.Line = max(1, min(f.Line-step.I1+step.J1, step.J2))
		f.Approximate = f.Approximate || step.Tag != 'e'
	}
}

// moveFix renumbers a fix, or drops it if the two versions differ in its lines.
func moveFix(fix *finding.Fix, steps []difflib.OpCode) *finding.Fix {
	for _, step := range steps {
		if fix != nil && step.Tag == 'e' && step.I1 < fix.Line && fix.EndLine <= step.I2 {
			moved := *fix
			moved.Line, moved.EndLine = fix.Line-step.I1+step.J1, fix.EndLine-step.I1+step.J1
			return &moved
		}
	}
	return nil
}

func lines(data []byte) []string {
	var all []string
	for line := range strings.Lines(string(manifest.Text(data))) {
		all = append(all, strings.TrimRight(line, "\r\n"))
	}
	return all
}
