package check

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/fix"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/secret"
	"github.com/kubevet/kubevet/internal/trace"
)

// longestExcerpt keeps a minified file out of the report.
const longestExcerpt = 400

// record is a finding as one deployment has it, with what is needed to compare and merge it.
type record struct {
	finding.Finding
	// object is kept only in a comparison.
	object *deploy.Object
	// subject says what is at fault, in a way that does not depend on lines or list positions. owner says in which resource.
	subject, owner string
	// cause is that of the problem.
	cause string
	// value is the text of the value at fault, if the message may quote it.
	value string
	// isValue says that the place is that of the value at fault, so that all faults there are one.
	isValue bool
	// wantsExcerpt says that the line is the resource's own, and that the resource is no Secret.
	wantsExcerpt bool
	// standsForKind marks the notice that a kind has no schema, which is given once for all its resources.
	standsForKind bool
	// source is the folder that an Application names and that was not rendered.
	source string
	// hidesMore says that something could not be judged because of this fault.
	hidesMore bool
	isIgnored bool
	// isUpstream marks a fault that lies wholly in another repository or revision.
	isUpstream bool
	// gap is set on the notice for something that was not checked.
	gap *finding.Gap
	// fault is the problem as a trial of fixes compares it. It has not passed the gate.
	fault       fix.Fault
	correctable *correctable
}

type objectProblem struct {
	object  *deploy.Object
	problem manifest.Problem
}

// newRecord makes the record of a problem. If it says that something was not checked, what names that.
func newRecord(problem manifest.Problem, at trace.Answer, what string) *record {
	r := &record{
		Severity: problem.Severity, Rule: problem.Rule, Place: at.Place, Approximate: at.Approximate,
		Message: problem.Message, Path: problem.Path.String(), Schema: problem.Schema,
		subject: strings.Join(strings.FieldsFunc(problem.Message, unicode.IsDigit), ""), // line numbers move
		isValue: at.IsValue, cause: problem.Cause,
		fault: fix.Fault{Severity: problem.Severity, Rule: problem.Rule, Message: problem.Message},
	}
	if problem.Correction.Action != 0 {
		r.correctable = &correctable{Correction: problem.Correction}
	}
	if problem.Rule == finding.NotChecked {
		r.gap = &finding.Gap{Target: what, Reason: problem.Message}
	}
	return r
}

// add records a problem that is in no resource.
func (j *judge) add(into *result, problem manifest.Problem) *record {
	r := newRecord(problem, j.tracer.Problem(into.deployment, problem), into.name())
	if r.gap != nil {
		r.gap.Partial = !into.hasFailed && !into.deployment.IsLoose()
	}
	into.records = append(into.records, r)
	return r
}

// addTraced finds the lines of problems in resources, and records them.
func (j *judge) addTraced(into *result, problems []objectProblem) {
	problems = j.addShared(into, problems)
	// One notice stands for a whole kind, but each resource that a change edits has its own.
	isEdited := func(o *deploy.Object) bool {
		return j.delta != nil && j.delta.PairOf(o) != nil && j.delta.PairOf(o).IsEdited
	}
	noticed := map[string]bool{}
	problems = slices.DeleteFunc(problems, func(found objectProblem) bool {
		if !lacksSchema(found.problem.Rule, found.problem.Severity) {
			return false
		}
		into.withoutSchema = append(into.withoutSchema, finding.KindCount{APIVersion: found.object.APIVersion, Kind: found.object.Kind, Count: 1})
		isRepeat := noticed[found.problem.Message] && !isEdited(found.object)
		noticed[found.problem.Message] = noticed[found.problem.Message] || !isEdited(found.object)
		return isRepeat
	})
	if j.trials != nil {
		for _, found := range problems {
			into.records = append(into.records, newRecord(found.problem, trace.Answer{}, ""))
		}
		return
	}
	questions := make([]trace.Question, len(problems))
	for i, found := range problems {
		written, path := found.object.Written(found.problem.Path)
		questions[i] = trace.Question{Item: written.Item, Path: path, AtKey: found.problem.AtKey, IsMinor: found.problem.Severity == finding.Notice}
	}
	for i, at := range j.tracer.Fields(into.deployment, questions) {
		o, problem, item, path := problems[i].object, problems[i].problem, questions[i].Item, questions[i].Path
		if problem.Line > 0 {
			at = trace.Answer{Place: problem.Place}
		} else if o.Generator != nil && !problem.AtKey {
			if inFile, found := j.tracer.Parameter(o, problem.Path); found {
				at = inFile
			}
		}
		r := newRecord(problem, at, item.Kind+" "+item.Name)
		r.Path, r.Resource = path.String(), resourceOf(item)
		r.owner, r.subject = strings.Join([]string{item.Group(), item.Kind, item.Namespace, o.StableName(), ""}, "\n"), stablePath(problem.Path, o.Object)
		if problem.Rule == finding.Limit { // it stands for faults that are not listed
			r.subject += problem.Message
		}
		if value, steps := problem.Path.Follow(o.Object); steps == len(problem.Path) && !problem.AtKey {
			r.value = scalarText(value)
		}
		r.standsForKind = lacksSchema(problem.Rule, problem.Severity) && !isEdited(o)
		if problem.Rule == finding.NotChecked {
			r.source = problem.Clue
		}
		r.wantsExcerpt = problem.Severity != finding.Notice && !at.Approximate && !secret.Is(item.Resource)
		r.hidesMore = problem.Unfinished || problem.Severity == finding.Error && (problem.Rule == finding.MissingPath || problem.Rule == finding.BuildFailed)
		problem.Related = slices.Clone(problem.Related) // equal resources share their problems
		for n, other := range problem.Related {
			if other.Item.Resource == nil && !other.IsRemoved {
				problem.Related[n] = o.Field(other.Path, other.Message)
			}
		}
		j.markUpstreamField(r, o, problem)
		for _, other := range problem.Related {
			at := j.otherEnd(other)
			r.Related = append(r.Related, finding.Related{File: at.File, Line: at.Line, Message: other.Message})
		}
		if r.correctable != nil {
			r.correctable.isInSecret = secret.Is(o.Resource)
		}
		if j.delta != nil && j.delta.PairOf(o) != nil {
			r.object = o
		} else if j.delta != nil {
			r.subject, r.owner = r.owner+r.subject, ""
		}
		into.records = append(into.records, r)
	}
}

// addShared records once each problem that lies in another resource, and returns the rest.
func (j *judge) addShared(into *result, problems []objectProblem) []objectProblem {
	isAdded := map[string]bool{}
	return slices.DeleteFunc(problems, func(found objectProblem) bool {
		at := found.problem.At
		if at != nil && !isAdded[found.problem.Message] {
			r := newRecord(found.problem, j.tracer.Reference(*at), at.Item.Kind+" "+at.Item.Name)
			if r.isValue = false; r.gap != nil {
				r.gap.Partial = true
			}
			into.records, isAdded[found.problem.Message] = append(into.records, r), true
		}
		return at != nil
	})
}

func lacksSchema(rule finding.Rule, severity finding.Severity) bool {
	return rule == finding.NoSchema && severity == finding.Notice
}

// stablePath names list items by their names where they have one, so that an insertion does not make an old fault new.
func stablePath(path manifest.Path, object map[string]any) string {
	stable := slices.Clone(path)
	for i, step := range path {
		if step.IsIndex {
			item, _ := path[:i+1].Follow(object)
			stable[i] = manifest.Step{Key: manifest.Get[string](item, "name")}
		}
	}
	return stable.String()
}

func scalarText(value any) string {
	switch value.(type) {
	case map[string]any, []any:
		return ""
	}
	return fmt.Sprint(value)
}

// learnFromCharts renders the charts of the Applications that have findings, even if
// the run has no other need to. Only the render tells which of their values end in a Secret.
func (j *judge) learnFromCharts(of *result) {
	isFaulty := map[finding.Resource]bool{}
	for _, r := range of.records {
		if r.Resource != nil && r.Severity != finding.Notice {
			isFaulty[*r.Resource] = true
		}
	}
	for _, link := range j.model.Snapshot.Links[of.deployment] {
		for _, d := range link.Deployments {
			if d.Recipe.Helm != nil && isFaulty[*resourceOf(link.Object.Item)] {
				j.model.Renderer.Render(d)
			}
		}
	}
}

func resourceOf(item manifest.Item) *finding.Resource {
	return &finding.Resource{APIVersion: item.APIVersion, Kind: item.Kind, Namespace: item.Namespace, Name: item.Name}
}

// addExcerpts reads each file once, however many deployments blame it.
func addExcerpts(index *inputs.Index, results []*result) {
	byFile := map[string][]*record{}
	for _, one := range results {
		for _, r := range one.records {
			if r.wantsExcerpt {
				byFile[r.File] = append(byFile[r.File], r)
			}
		}
	}
	for file, records := range byFile {
		lines := bytes.Split(index.Text(file), []byte("\n"))
		for _, r := range records {
			if r.Line >= 1 && r.Line <= len(lines) && len(lines[r.Line-1]) <= longestExcerpt {
				r.Excerpt = string(bytes.TrimRight(lines[r.Line-1], "\r"))
			}
		}
	}
}

// finish softens a fragment's errors, and lets go of the objects.
func (r *result) finish() {
	for _, one := range r.records {
		if r.deployment.IsFragment && one.Severity == finding.Error && one.Rule != finding.OutsideRepository {
			one.Severity, one.hidesMore = finding.Warning, false
		}
	}
	r.objects = nil
}
