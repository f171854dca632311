package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"

	"github.com/kubevet/kubevet/internal/finding"
)

type (
	junitCounts struct {
		Name     string `xml:"name,attr"`
		Tests    int    `xml:"tests,attr"`
		Failures int    `xml:"failures,attr"`
		Errors   int    `xml:"errors,attr"`
	}
	junitSuites struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suite junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		junitCounts
		Skipped int         `xml:"skipped,attr"`
		Cases   []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Name    string        `xml:"name,attr"`
		Class   string        `xml:"classname,attr"`
		File    string        `xml:"file,attr,omitempty"`
		Line    int           `xml:"line,attr,omitempty"`
		Failure *junitOutcome `xml:"failure"`
		Error   *junitOutcome `xml:"error"`
		Skipped *junitOutcome `xml:"skipped"`
		Output  string        `xml:"system-out,omitempty"`
	}
	junitOutcome struct {
		Message string `xml:"message,attr"`
		Type    string `xml:"type,attr,omitempty"`
		Text    string `xml:",chardata"`
	}
)

// writeJUnit makes a test case of each finding. One more case stands for the
// run, since many readers take a file without tests for a broken one.
func writeJUnit(out io.Writer, rep *finding.Report, failOn finding.Threshold) error {
	run := junitCase{Name: "run", Class: "kubevet", Output: coverage(rep) + ": " + tally(rep)}
	for _, remark := range slices.Concat(rep.Loosened, rep.Notes) {
		run.Output += "\n" + Plain(remark)
	}
	suite := junitSuite{Cases: []junitCase{run}}
	for i, failure := range rep.Failures {
		suite.Errors++
		suite.Cases = append(suite.Cases, junitCase{Name: fmt.Sprintf("unfinished work %d", i+1), Class: "kubevet", Error: &junitOutcome{Message: Plain(failure)}})
	}
	// Readers merge cases of one name, so repeats are numbered.
	named := map[string]int{}
	for i := range rep.Findings {
		f := &rep.Findings[i]
		test := junitCase{Name: inline(Location(f.Place)) + " " + string(f.Rule), Class: inline(f.File), File: inline(f.File), Line: f.Line}
		if named[test.Name]++; named[test.Name] > 1 {
			test.Name += fmt.Sprintf(" (%d)", named[test.Name])
		}
		message, text := inline(Clip(f.Message, maxMessage)), findingText(f, palette{})
		switch {
		case f.Fails(failOn):
			suite.Failures++
			test.Failure = &junitOutcome{Message: message, Type: string(f.Rule), Text: text}
		case f.Severity == finding.Notice:
			suite.Skipped++
			test.Skipped = &junitOutcome{Message: message}
		default:
			test.Output = text
		}
		suite.Cases = append(suite.Cases, test)
	}
	suite.Name, suite.Tests = "kubevet", len(suite.Cases)
	document, err := xml.MarshalIndent(junitSuites{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(out, "%s%s\n", xml.Header, document)
	}
	return err
}
