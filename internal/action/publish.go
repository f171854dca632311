package action

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/sethvargo/go-githubactions"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/forge"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/report"
)

const (
	// maxJobSummary is under the 1 MiB past which a runner drops the whole summary.
	maxJobSummary = 1_000_000
	// maxRunAnnotations bounds the annotations of one severity that are about the run, not a finding.
	maxRunAnnotations = 3
	maxAnnotation     = 4000
)

// Publish reports a finished run: in the log, the report file, the step's
// outputs, annotations, on the pull request and in the job summary. Whatever
// needs no forge comes first.
func (r *Run) Publish(ctx context.Context, head *repo.Tree, rep *finding.Report, version string) {
	pull := r.pull
	if r.locate(ctx, head).isElsewhere {
		pull = nil
	}
	shown := r.atHead(ctx, head, rep)
	options := report.Options{Format: "text", FailOn: r.settings.FailOn, ListsNotices: r.settings.Notices, Version: version}
	r.logError("the log", report.Write(r.stdout, shown, options))

	options.Format = r.fileFormat()
	filed := shown
	if options.Format == "sarif" {
		filed = rep // code scanning places results in the commit that is checked out
	}
	file, err := r.writeReportFile(head.Root(), filed, options)
	var trouble []string
	if err != nil {
		trouble = append(trouble, fmt.Sprintf("Could not write the report file: %v.", err))
	}
	r.logError("the outputs", r.appendTo("GITHUB_OUTPUT", fmt.Sprintf("errors=%d\nwarnings=%d\nresources=%d\nreport=%s\n",
		report.Count(rep, finding.Error), report.Count(rep, finding.Warning), rep.Summary.Resources, report.Plain(file))))

	r.logError("the job's variables", r.countStep())

	page := r.page(rep.Base)
	step, posts := forge.Step{ID: r.stepID(), Page: page}, pull != nil && r.settings.Comment
	// Suggestions go before the annotations, which stand in for those that cannot be posted.
	var suggested map[*finding.Finding]bool
	if posts {
		var refused []string
		suggested, refused = pull.Suggest(ctx, shown, step)
		trouble = append(trouble, refused...)
	}
	plan := forge.NewPlan(ctx, pull, shown, map[finding.Severity]int{
		finding.Error:   r.annotateRun(finding.Error, rep.Failures),
		finding.Warning: r.annotateRun(finding.Warning, rep.Loosened),
		finding.Notice:  maxRunAnnotations,
	}, suggested)
	for _, f := range plan.Annotations {
		r.annotate(f)
	}

	if posts {
		trouble = append(trouble, pull.Post(ctx, plan, step)...)
	}
	r.annotateRun(finding.Notice, trouble)

	shown.Notes = slices.Concat(shown.Notes, trouble)
	page.Limit = maxJobSummary
	r.logError("the job summary", r.appendTo("GITHUB_STEP_SUMMARY", report.Markdown(shown, page)))
}

func (r *Run) logError(what string, err error) {
	if err != nil {
		r.log(fmt.Sprintf("Could not write %s: %v.", what, err))
	}
}

// annotateRun annotates the first few texts, and says how many that was.
func (r *Run) annotateRun(severity finding.Severity, texts []string) int {
	texts = texts[:min(len(texts), maxRunAnnotations)]
	for _, text := range texts {
		r.command(severity, githubactions.CommandProperties{"title": "kubevet"}, report.Plain(text))
	}
	return len(texts)
}

func (r *Run) annotate(f *finding.Finding) {
	properties := githubactions.CommandProperties{"title": forge.Title(f)}
	message := report.Describe(f)
	if f.File != "" {
		// A leading "::" is harmless in a property, so the name is made safe as if it came later in a line.
		properties["file"] = report.Plain("/" + f.File)[1:]
		properties["line"] = strconv.Itoa(max(f.Line, 1))
		if r.isGitea() {
			// There an annotation is only a line of the log, which older runners show without its place.
			message = report.Plain(report.Location(f.Place)+":") + " " + message
		}
	}
	r.command(f.Severity, properties, message)
}

// command formats with the library but prints by itself, as the library panics when a write fails.
func (r *Run) command(severity finding.Severity, properties githubactions.CommandProperties, message string) {
	command := githubactions.Command{Name: string(severity), Properties: properties, Message: report.Clip(message, maxAnnotation)}
	fmt.Fprintln(r.stdout, command.String())
}

// page lays out the summaries of a run that was compared with base, if that is not empty.
func (r *Run) page(base string) report.Page {
	settings := r.settings
	settings.Since = cmp.Or(settings.Since, base)
	page := report.Page{FailOn: settings.FailOn, ListsNotices: settings.Notices, Name: r.stepName(), Command: settings.Reproduce()}
	site := cmp.Or(r.event.Repository.HTMLURL, r.serverURL())
	if site == "" || r.checkout.commit == "" {
		return page
	}
	if r.isGitea() {
		site += "/src/commit/"
	} else {
		site += "/blob/"
	}
	page.Link = func(f *finding.Finding) string {
		commit := r.checkout.commit
		if f.Status == finding.Fixed {
			commit = base
		} else if f.Status != finding.Existing && r.checkout.mergedInto != "" {
			commit = r.event.PullRequest.Head.SHA
		}
		return fmt.Sprintf("%s%s/%s#L%d", site, commit, report.EscapePath(f.File), max(f.Line, 1))
	}
	return page
}
