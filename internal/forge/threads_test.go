package forge

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/finding"
)

func TestPlanThreads(t *testing.T) {
	step := Step{ID: "step"}
	at := func(line int, excerpt string) []finding.Finding {
		return []finding.Finding{{Severity: finding.Error, File: "a", Line: line, Excerpt: excerpt, Fingerprint: "f", Message: "wrong"}}
	}
	changes := func(rep *finding.Report, all []comment) threadChanges {
		plan := NewPlan(t.Context(), nil, rep, nil, nil)
		plan.diff = Diff{"a": {{1, 10}}}
		return planThreads(plan, step, threadsOf(all[:min(1, len(all))], all, step))
	}
	own := comment{ID: 2, Path: "a", Line: 5, Body: changes(&finding.Report{Findings: at(5, "x")}, nil).post[0].Body}
	resolved := own
	resolved.Resolver = &user{"dev"}
	// Forgejo gives back the line's number in the commit that last touched it.
	blamed, moved := own, resolved
	blamed.Line = 3
	moved.Body = changes(&finding.Report{Findings: at(6, "x")}, []comment{resolved}).edit[0].body
	beside := func(id int64, line int, body string) []comment {
		return []comment{own, {ID: id, Path: "a", Line: line, Body: body}}
	}
	for name, test := range map[string]struct {
		report   finding.Report
		comments []comment
		want     string
	}{
		"outside the diff":          {finding.Report{Findings: at(11, "x")}, nil, ""},
		"unchanged":                 {finding.Report{Findings: at(5, "x")}, []comment{own}, ""},
		"unchanged on Forgejo":      {finding.Report{Findings: at(5, "x")}, []comment{blamed}, ""},
		"moved on Forgejo":          {finding.Report{Findings: at(3, "x")}, []comment{blamed}, "delete, post on 3"},
		"resolved and still moved":  {finding.Report{Findings: at(6, "x")}, []comment{moved}, "point elsewhere"},
		"moved":                     {finding.Report{Findings: at(6, "x")}, []comment{own}, "delete, post on 6"},
		"moved out of the diff":     {finding.Report{Findings: at(11, "x")}, []comment{own}, "delete"},
		"line edited":               {finding.Report{Findings: at(5, "y")}, []comment{own}, "delete, post on 5"},
		"fixed":                     {finding.Report{}, []comment{own}, "delete"},
		"unseen by a failed run":    {finding.Report{Failures: []string{"download"}}, []comment{own}, ""},
		"resolved and moved":        {finding.Report{Findings: at(6, "x")}, []comment{resolved}, "point elsewhere"},
		"answered and fixed":        {finding.Report{}, beside(3, 5, "why?"), "withdraw"},
		"person on another line":    {finding.Report{}, beside(3, 6, "why?"), "delete"},
		"person was there first":    {finding.Report{}, beside(1, 5, "why?"), "delete"},
		"another step on that line": {finding.Report{}, beside(3, 5, Step{ID: "other"}.tag()), "delete"},
	} {
		planned := changes(&test.report, test.comments)
		var got []string
		for _, edit := range planned.edit {
			if strings.Contains(edit.body, "moved to `a:6`") {
				got = append(got, "point elsewhere")
			} else if edit.body != own.Body {
				got = append(got, "withdraw")
			}
		}
		for range planned.delete {
			got = append(got, "delete")
		}
		for _, posted := range planned.post {
			got = append(got, fmt.Sprint("post on ", posted.Line))
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
