// Package report writes the outcome of a run as text, JSON, SARIF, JUnit or
// Markdown. Any string in a finding may come from the repository, and any
// format may end up in a terminal or a runner's log, so every writer keeps
// such text from acting as an escape sequence, a workflow command or markup.
package report

import (
	"bufio"
	"fmt"
	"io"

	"github.com/kubevet/kubevet/internal/finding"
)

// Options says how to write a report.
type Options struct {
	// Format is text, json, sarif, junit or markdown.
	Format string
	// Color applies to text only.
	Color bool
	// ListsNotices gives each notice its own entry in text and Markdown, in place of the table of what was not checked.
	ListsNotices bool
	FailOn       finding.Threshold
	Version      string
}

// Write writes the whole report in one format.
func Write(w io.Writer, rep *finding.Report, options Options) error {
	// The buffer remembers the first error, so the writers need not check each write.
	out := bufio.NewWriterSize(w, 64<<10)
	var err error
	switch options.Format {
	case "text":
		writeText(out, rep, options)
	case "json":
		err = writeJSON(out, rep)
	case "sarif":
		err = writeJSON(out, sarif(rep, options.Version))
	case "junit":
		err = writeJUnit(out, rep, options.FailOn)
	case "markdown":
		_, err = out.WriteString(Markdown(rep, Page{FailOn: options.FailOn, ListsNotices: options.ListsNotices}))
	default:
		return fmt.Errorf("unknown format %q", options.Format)
	}
	if err == nil {
		err = out.Flush()
	}
	if err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	return nil
}
