package report_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/report"
)

func formats() []string { return []string{"text", "json", "sarif", "junit", "markdown"} }

func write(t *testing.T, rep *finding.Report, format string) string {
	t.Helper()
	var out strings.Builder
	if err := report.Write(&out, rep, report.Options{Format: format, FailOn: finding.FailOnError, Version: "v1"}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func sample() *finding.Report {
	return &finding.Report{
		Base: "0123456789abcdef",
		Findings: []finding.Finding{
			{
				Severity: finding.Error, Rule: finding.UnknownField, Status: finding.New, Fingerprint: "f1",
				File: "my apps/patch.yaml", Line: 9, Column: 3,
				Message: `unknown field "replica"; did you mean "replicas"?`, Path: "spec.replica", Excerpt: "  replica: 2",
				Resource: &finding.Resource{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "web", Name: "web"},
				Targets:  []string{"a", "b", "c", "d", "e"}, Schema: "Kubernetes v1.33.7", Approximate: true,
			},
			{Severity: finding.Error, Rule: finding.Syntax, Status: finding.Existing, File: "old.yaml", Line: 1, Message: "old fault"},
			{Severity: finding.Warning, Rule: finding.Deprecated, Status: finding.New, File: "w.yaml", Line: 2, Message: "going away", Targets: []string{"w.yaml"}},
			{Severity: finding.Notice, Rule: finding.NotChecked, Status: finding.New, File: "x.yaml", Line: 4, Message: "needs a plugin"},
		},
		Fixed:      []finding.Finding{{Severity: finding.Error, Rule: finding.WrongType, File: "was.yaml", Line: 7, Message: "fixed"}},
		NotChecked: []finding.Gap{{Target: "x", Reason: "needs a plugin"}},
		Failures:   []string{"a download failed"},
		Summary:    finding.Summary{Resources: 41, Targets: 7, Unchecked: 2, Errors: 2, Warnings: 1, Notices: 1, New: 2, Existing: 1, Fixed: 1},
	}
}

func TestText(t *testing.T) {
	want := `my apps/patch.yaml:9:3: error: unknown field "replica"; did you mean "replicas"? [unknown-field]
  9 |   replica: 2
    |   ^
  resource: Deployment web/web
  field: spec.replica
  targets: a, b, c and 2 more
  schema: Kubernetes v1.33.7
  line: approximate

w.yaml:2: warning: going away [deprecated]

Not checked (--notices lists each with its line):
  1 target: needs a plugin
    x

Could not finish:
  a download failed

Checked 41 resources in 7 targets against 0123456789: 1 new error, 1 new warning, 1 existing, 1 fixed
`
	if got := write(t, sample(), "text"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	var colored strings.Builder
	if err := report.Write(&colored, sample(), report.Options{Format: "text", Color: true}); err != nil {
		t.Fatal(err)
	}
	if got := regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(colored.String(), ""); got != want || colored.String() == want {
		t.Errorf("colour should add escapes and nothing else:\n%q", colored.String())
	}
}

func TestCaretStaysUnderTheColumn(t *testing.T) {
	for _, before := range []string{"", "\té: ", "\x1b[0m ##[ ", strings.Repeat("x", 5000)} {
		rep := &finding.Report{Findings: []finding.Finding{{
			File: "f", Line: 120, Column: utf8.RuneCountInString(before) + 1,
			Excerpt: before + "!" + strings.Repeat("y", 5000),
		}}}
		lines := strings.Split(write(t, rep, "text"), "\n")
		if source := []rune(lines[1]); len(source) > 200 || source[strings.Index(lines[2], "^")] != '!' {
			t.Errorf("misplaced or too long:\n%s\n%s", lines[1], lines[2])
		}
	}
}

func TestMarkdown(t *testing.T) {
	want := strings.ReplaceAll(`### ❌ kubevet ´prod´: 1 new error, 1 new warning, 1 existing, 1 fixed

Checked 41 resources in 7 targets against ´0123456789´.

**Could not finish**

- ❌ a download failed

**New errors**

- [´my apps/patch.yaml:9´](/new/my%20apps/patch.yaml): unknown field "replica"; did you mean "replicas"? (´unknown-field´)`+"  "+`
  resource ´Deployment web/web´ · field ´spec.replica´ · targets ´a, b, c and 2 more´ · schema ´Kubernetes v1.33.7´ · line ´approximate´

**New warnings**

- [´w.yaml:2´](/new/w.yaml): going away (´deprecated´)

<details><summary>Fixed (1)</summary>

- [´was.yaml:7´](/fixed/was.yaml): fixed (´wrong-type´)

</details>

<details><summary>Existing (1)</summary>

- [´old.yaml:1´](/existing/old.yaml): old fault (´syntax´)

</details>

<details><summary>Not checked (1)</summary>

| What | Which | Why |
|---|---|---|
| 1 target | ´x´ | needs a plugin |

</details>

To reproduce:

´´´sh
kubevet check 'my apps'
´´´
`, "´", "`")
	got := report.Markdown(sample(), report.Page{Name: "prod", Command: []string{"kubevet", "check", "my apps"}, Link: func(f *finding.Finding) string {
		return "/" + string(f.Status) + "/" + report.EscapePath(f.File)
	}})
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestProseShowsACommandAsCode(t *testing.T) {
	for text, want := range map[string]string{
		"run `kubevet schemas --out dir`, or @all": "run `kubevet schemas --out dir`, or `@all`",
		"`a`@all and ` @all":                       "`` `a`@all `` and `` ` @all ``",
	} {
		if got := report.Prose(text); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func many(n int) *finding.Report {
	rep := sample()
	for i := range n {
		f := rep.Findings[i%3]
		f.Line = i + 10
		rep.Findings = append(rep.Findings, f)
	}
	return rep
}

func TestMarkdownKeepsEverySectionWithinTheLimit(t *testing.T) {
	for _, limit := range []int{8_000, 60_000} {
		got := report.Markdown(many(6000), report.Page{Limit: limit, Command: []string{"kubevet", "check"}})
		if len(got) > limit || len(got) < limit*9/10 {
			t.Errorf("%d bytes for a limit of %d", len(got), limit)
		}
		for _, want := range []string{"a download failed", "fixed", "old fault", "going away", "needs a plugin", "kubevet check"} {
			if !strings.Contains(got, want) {
				t.Errorf("limit %d: %q was crowded out", limit, want)
			}
		}
		if rest := 2001 - strings.Count(got, "did you mean"); !strings.Contains(got, fmt.Sprintf("and %d more, listed", rest)) {
			t.Errorf("limit %d: the %d errors left out are not counted", limit, rest)
		}
	}
}

func TestReproducingCommandSurvivesAShell(t *testing.T) {
	arguments := []string{"a b", "it's", "$(echo x)", "*", "", "```", "https://proxy.example.com/{host}"}
	page := report.Markdown(&finding.Report{}, report.Page{Command: append([]string{"printf", "%s,"}, arguments...)})
	_, script, _ := strings.Cut(page, "````sh\n")
	got, err := exec.Command("sh", "-c", strings.TrimSuffix(script, "````\n")).Output()
	if want := strings.Join(arguments, ",") + ","; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestSARIF(t *testing.T) {
	var log struct {
		Version string
		Runs    []struct {
			Tool struct {
				Driver struct{ Rules []struct{ ID string } }
			}
			Invocations []struct{ ExecutionSuccessful bool }
			Results     []struct {
				RuleID, Level, BaselineState string
				Locations                    []struct {
					PhysicalLocation struct {
						ArtifactLocation struct{ URI string }
						Region           struct{ StartLine, StartColumn int }
					}
				}
			}
		}
	}
	if err := json.Unmarshal([]byte(write(t, sample(), "sarif")), &log); err != nil {
		t.Fatal(err)
	}
	run := log.Runs[0]
	want := "2.1.0 [{false}] [{unknown-field error new [{{{my%20apps/patch.yaml} {9 3}}}]} {syntax error unchanged [{{{old.yaml} {1 0}}}]} " +
		"{deprecated warning new [{{{w.yaml} {2 0}}}]} {not-checked note new [{{{x.yaml} {4 0}}}]}]"
	if got := fmt.Sprintf("%s %v %v", log.Version, run.Invocations, run.Results); got != want || len(run.Tool.Driver.Rules) != len(finding.Rules()) {
		t.Errorf("got  %s\nwant %s\nand all rules", got, want)
	}
	if got := write(t, &finding.Report{}, "sarif"); !strings.Contains(got, `"results": []`) {
		t.Errorf("a clean run needs an empty list of results:\n%s", got)
	}
}

func TestJUnitFailsWhatFailsTheRun(t *testing.T) {
	got := write(t, sample(), "junit")
	for want, times := range map[string]int{
		`<testsuite name="kubevet" tests="6" failures="1" errors="1" skipped="1">`: 1,
		"<testcase ": 6, "<failure ": 1, "<error ": 1, "<skipped ": 1,
		`name="my apps/patch.yaml:9:3 unknown-field"`: 1,
	} {
		if strings.Count(got, want) != times {
			t.Errorf("want %s %d times in\n%s", want, times, got)
		}
	}
}

// outsideCode drops code spans as CommonMark pairs them, within a line.
func outsideCode(markdown string) string {
	var rest strings.Builder
	for line := range strings.Lines(markdown) {
		runs, from := regexp.MustCompile("`+").FindAllStringIndex(line, -1), 0
		for i := 0; i < len(runs); i++ {
			for j := i + 1; j < len(runs); j++ {
				if runs[j][1]-runs[j][0] == runs[i][1]-runs[i][0] {
					rest.WriteString(line[from:runs[i][0]])
					from, i = runs[j][1], j
					break
				}
			}
		}
		rest.WriteString(line[from:])
	}
	return rest.String()
}

func TestRepositoryTextStaysText(t *testing.T) {
	pieces := []string{"@name", "#1", "`", "``", "```", "</details>", "<img>", "::error", ":", "#", "[", "##[group]", "\n", "\r", " ", "\u00a0",
		"\x1b[2J", "\u009b", "\u202e", "\u2028", "[a](b)", "*", "\\", "&lt;", "word", "https://example.com", "GH-1", "abcdef1", "]]>", "\x00"}
	inLog := regexp.MustCompile(`(?m)^[\s\p{Z}]*::|##\[|[\x00-\x09\x0b-\x1f\x7f-\x9f\x{202e}\x{2028}]`)
	ownMarkup := regexp.MustCompile(`(?m)^###|\*\*[A-Za-z :]+\*\*|^</details>$|<details><summary>|</summary>`)
	inMarkdown := regexp.MustCompile("[@#`<>\\[\\]*&\\\\]|://|GH-1|abcdef1")
	random := rand.New(rand.NewPCG(5, 5))
	text := func() string {
		var s string
		for range 1 + random.IntN(4) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	for range 500 {
		f := finding.Finding{
			Severity: finding.Error, Rule: finding.Syntax, File: text(), Line: random.IntN(2), Column: random.IntN(5),
			Message: text(), Path: text(), Excerpt: text(), Schema: text(), Targets: []string{text(), text()},
			Resource: &finding.Resource{Kind: text(), Namespace: text(), Name: text()},
		}
		rep := &finding.Report{
			Findings: []finding.Finding{f}, Fixed: []finding.Finding{f}, NotChecked: []finding.Gap{{Target: text(), Reason: text()}},
			Failures: []string{text()}, Loosened: []string{text()}, Notes: []string{text()},
		}
		for _, format := range formats() {
			if got := write(t, rep, format); inLog.MatchString(got) {
				t.Fatalf("%s holds %q:\n%q", format, inLog.FindString(got), got)
			}
		}
		markdown := report.Markdown(rep, report.Page{Name: text()}) + report.Comment(&f)
		if active := inMarkdown.FindString(ownMarkup.ReplaceAllString(outsideCode(markdown), "")); active != "" {
			t.Fatalf("%q is outside code in\n%s", active, markdown)
		}
		var decoded finding.Report
		if err := json.Unmarshal([]byte(write(t, rep, "json")), &decoded); err != nil || !reflect.DeepEqual(&decoded, rep) {
			t.Fatalf("JSON changed the report: %v\n%+v\n%+v", err, decoded, rep)
		}
		if err := xml.Unmarshal([]byte(write(t, rep, "junit")), new(struct{})); err != nil {
			t.Fatal(err)
		}
	}
}

func TestPlain(t *testing.T) {
	for text, want := range map[string]string{
		"é ok fe80::1":   "é ok fe80::1",
		" ::error::x":    ` \::error::x`,
		"a\n::error::x":  `a\n::error::x`,
		"a ###[group]":   `a ###\[group]`,
		"\x1b[2J \x9b2J": `\x1b[2J ` + "\ufffd2J",
	} {
		if got := report.Plain(text); got != want {
			t.Errorf("Plain(%q) = %q, want %q", text, got, want)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	rep := many(10_000)
	for _, format := range formats() {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				if err := report.Write(io.Discard, rep, report.Options{Format: format}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestRelatedLinesAreShown(t *testing.T) {
	rep := sample()
	rep.Findings[0].Related = []finding.Related{{File: "policy.yaml", Line: 12, Message: "the policy @that refuses it"}}
	for text, want := range map[string]string{
		write(t, rep, "text"):            `related: policy.yaml:12: the policy @that refuses it\n`,
		write(t, rep, "markdown"):        "related `policy.yaml:12: the policy @that refuses it`",
		report.Comment(&rep.Findings[0]): "related `policy.yaml:12: the policy @that refuses it`",
		write(t, rep, "sarif"):           `(?s)"relatedLocations".*the policy @that refuses it.*"policy.yaml".*"startLine": ?12`,
	} {
		if !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("no %s in:\n%s", want, text)
		}
	}
}
