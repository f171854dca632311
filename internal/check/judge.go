package check

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kubevet/kubevet/internal/change"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/git"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/rules"
	"github.com/kubevet/kubevet/internal/trace"
	"github.com/kubevet/kubevet/internal/validate"
)

// result is the verdict on one deployment or, with none, on the tree as a whole.
type result struct {
	deployment *deploy.Deployment
	records    []*record
	// counts holds the number of resources with each outcome.
	counts [rules.Skipped + 1]int
	// withoutSchema has an entry for each resource that has none.
	withoutSchema []finding.KindCount
	// hasFailed says that the deployment gave no resources, for whatever reason.
	hasFailed bool
	// failures says what work could not be done.
	failures []string
	// commented lists the files, among those read or blamed, that hold an ignore comment.
	commented []string
	// tracer is that of the deployment's tree.
	tracer *trace.Tracer

	// objects are needed only until all its resources are judged.
	objects []rules.Occurrence
}

// judge checks the deployments of one revision.
type judge struct {
	model  *cluster.Model
	tracer *trace.Tracer
	// delta is nil unless the run compares two trees.
	delta   *change.Change
	isPlain bool
	// baseTracer traces what a change removed, and readers lists the built deployments that read each file.
	baseTracer func() *trace.Tracer
	readers    func() map[string][]*deploy.Deployment
	// trials is set when fixes are tried. Problems then get no lines.
	trials *trials
}

// focus returns the selected deployments or, given a change, those that it reaches. Call it before any revision is judged.
func (r *revision) focus(delta *change.Change) []*deploy.Deployment {
	deployments := r.model().Snapshot.Selected
	if delta != nil {
		deployments = delta.Reached(deployments)
	}
	r.model().Focus(deployments)
	return deployments
}

// judge checks the deployments in focus. The last result is that of the tree as a whole.
func (r *revision) judge(deployments []*deploy.Deployment, delta *change.Change, absent []git.Absent, progress func(string, int, int)) []*result {
	model := r.model()
	j := &judge{model: model, delta: delta, isPlain: r.settings.Plain, tracer: tracerOf(model), readers: indexReaders(model)}
	j.baseTracer = sync.OnceValue(func() *trace.Tracer { return tracerOf(delta.Base) })
	if delta != nil && model == delta.Head {
		j.tracer.CompareWith(delta.Base.Renderer.Index, delta.Files)
	}
	var done atomic.Int64
	results := parallel.MapN(r.renderer.Width(), deployments, func(d *deploy.Deployment) *result {
		one := j.deployment(d)
		if r.findComments(one); d.IsLoose() {
			r.index.Tree.Release(d.Path)
		}
		if progress != nil {
			progress("checking", int(done.Add(1)), len(deployments))
		}
		return one
	})
	results = append(results, r.judgeTree(delta, absent))
	addExcerpts(r.index, results)
	r.applyIgnores(results, delta)
	return results
}

// judgeTree reports what belongs to no deployment.
func (r *revision) judgeTree(delta *change.Change, absent []git.Absent) *result {
	whole := new(result)
	if len(r.settings.TargetDirs) > 0 {
		return whole
	}
	for _, err := range r.index.Unlisted() {
		whole.failures = append(whole.failures, err.Error())
	}
	gaps := slices.DeleteFunc(slices.Clone(r.model().Snapshot.Gaps), func(gap manifest.Problem) bool { return delta != nil && !delta.Files.Has(path.Dir(gap.File)) })
	for _, one := range absent {
		if r.index.IsNamed(one.Path) && !repo.MatchesAny(r.settings.Exclude, one.Path) {
			gaps = append(gaps, repo.Problem(one.Path, &repo.AbsentError{Path: one.Path, Reason: one.Reason}))
		}
	}
	for _, gap := range gaps {
		whole.records = append(whole.records, newRecord(gap, trace.Answer{Place: gap.Place}, gap.File))
	}
	r.findComments(whole)
	return whole
}

const largeText = 256 << 10

// largeTurns admits one deployment with a large text for each processor. More would be no faster, and each takes much memory to parse.
var largeTurns = make(chan struct{}, runtime.GOMAXPROCS(0))

func (j *judge) deployment(d *deploy.Deployment) *result {
	// Loose files may be too many to keep, and only a comparison needs them again.
	keep := !d.IsLoose() || j.delta != nil
	var output *render.Output
	if keep {
		output = j.model.Output(d)
	} else {
		output = j.model.Renderer.Read(d)
	}
	if output.TextSize() > largeText {
		largeTurns <- struct{}{}
		defer func() { <-largeTurns }()
	}
	all := &result{deployment: d, hasFailed: output.Failed, tracer: j.tracer}
	j.addBuild(all, output)
	var waiting []objectProblem
	type judged struct {
		*result
		problems []objectProblem
	}
	for _, part := range parallel.Map(output.Batches(keep), func(load func() render.Batch) judged {
		batch, part := load(), &result{deployment: d}
		for _, problem := range batch.Problems {
			j.add(part, problem).hidesMore = problem.Rule != finding.DuplicateKey && (problem.Severity == finding.Error || problem.Severity == finding.Notice && d.Origin != nil)
		}
		var problems []objectProblem
		for _, item := range batch.Items {
			problems = append(problems, j.object(part, &deploy.Object{Item: item, Deployment: d}, keep)...)
		}
		if !d.IsBuilt() { // no render is needed to trace these, and a long stream must not pile up
			j.addTraced(part, problems)
			problems = nil
		}
		return judged{part, problems}
	}) {
		all.merge(part.result)
		waiting = append(waiting, part.problems...)
	}
	for _, o := range j.model.Generated(d) {
		waiting = append(waiting, j.object(new(result), o, keep)...)
	}
	if !j.isPlain && !d.IsFragment && !d.IsStream() {
		for _, twice := range rules.Duplicates(all.objects) {
			waiting = append(waiting, objectProblem{twice.Object, twice.Problem})
		}
	}
	j.addTraced(all, append(waiting, j.linkProblems(all)...))
	j.learnFromCharts(all)
	j.addIgnoredValues(all, output)
	j.addUnlisted(all)
	all.finish()
	return all
}

// object judges one object, and counts it.
func (j *judge) object(into *result, o *deploy.Object, isKept bool) (problems []objectProblem) {
	subject := &rules.Subject{Object: o, Model: j.model, IsAlone: j.isPlain}
	if j.delta != nil {
		subject.Change = j.delta.Of(j.model, o)
	}
	if c := subject.Change; j.trials != nil && (c == nil || c.IsEdited || c.IsReached) {
		subject.Change = j.trials.changeOf(o)
	}
	verdict := rules.Judge(subject)
	into.counts[verdict.Outcome]++
	into.failures = append(into.failures, verdict.Failures...)
	j.model.Renderer.Secrets.Learn(o.Resource)
	if verdict.Outcome != rules.Skipped && o.Name != "" && !j.isPlain && !o.Deployment.IsStream() {
		into.objects = append(into.objects, rules.OccurrenceOf(subject, isKept))
	}
	for _, problem := range verdict.Problems {
		problems = append(problems, objectProblem{o, problem})
	}
	return problems
}

// addBuild reports what is wrong with a kustomization or chart, as opposed to its resources.
func (j *judge) addBuild(into *result, output *render.Output) {
	d := into.deployment
	notChecked := func(at trace.Answer, reason string) {
		r := newRecord(manifest.Problem{Severity: finding.Notice, Rule: finding.NotChecked, Message: reason}, at, d.Name)
		into.records, r.gap.Partial = append(into.records, r), !output.Failed
	}
	for _, reason := range output.LeftOut {
		notChecked(j.tracer.Start(d), reason)
	}
	if d.LeftOut != "" && !output.Failed {
		notChecked(j.tracer.Origin(d), d.LeftOut)
	}
	for _, problem := range output.Problems {
		needsValues := problem.Rule == finding.BuildFailed && problem.Severity == finding.Warning
		if needsValues && d.Origin == nil && d.Recipe.Helm != nil {
			notChecked(j.tracer.Start(d), "the chart needs values, and no Application in the repository gives any")
		} else if needsValues {
			problem.Severity = finding.Error
		}
		r := j.add(into, problem)
		r.hidesMore = output.Failed && problem.Severity == finding.Error
		j.markUpstreamBuild(r, d, problem)
		if problem.Unfinished && !d.Recipe.ReadsElsewhere() { // what another repository needs may be out of the runner's reach
			into.failures = append(into.failures, problem.Message)
		}
	}
	if output.Failed && !slices.ContainsFunc(output.Problems, func(problem manifest.Problem) bool { return problem.Severity != finding.Notice }) {
		j.addTraced(into, j.unknownFields(d))
	}
}

// unknownFields is all that can be said of the local resources of an overlay that cannot be rendered.
func (j *judge) unknownFields(d *deploy.Deployment) (problems []objectProblem) {
	for _, input := range j.model.Renderer.Index.Of(d).Files {
		if input.Role != kustomize.Manifests {
			continue
		}
		for _, item := range j.model.Renderer.File(input.Name).Items() {
			o := &deploy.Object{Item: item, Deployment: d}
			for _, problem := range j.model.Create(o, validate.Scope{Partial: true}).Problems {
				if problem.Rule == finding.UnknownField {
					problems = append(problems, objectProblem{o, problem})
				}
			}
		}
	}
	return problems
}

// linkProblems reports what came of following a deployment's Applications.
func (j *judge) linkProblems(into *result) (problems []objectProblem) {
	for _, link := range j.model.Snapshot.Links[into.deployment] {
		removed := slices.DeleteFunc(slices.Clone(link.Missing), func(problem manifest.Problem) bool {
			if j.delta == nil {
				return true
			}
			_, _, err := j.delta.Base.Renderer.Index.Tree.Resolve(problem.Clue)
			return err != nil
		})
		for _, problem := range slices.Concat(link.Problems, removed) {
			problems = append(problems, objectProblem{link.Object, problem})
			if problem.Unfinished && j.delta == nil {
				into.failures = append(into.failures, fmt.Sprintf("%s %s: %s", link.Object.Kind, link.Object.Name, problem.Message))
			}
		}
	}
	return problems
}

func (r *result) merge(part *result) {
	r.withoutSchema = append(r.withoutSchema, part.withoutSchema...)
	for outcome, count := range part.counts {
		r.counts[outcome] += count
	}
	r.records, r.failures = append(r.records, part.records...), append(r.failures, part.failures...)
	r.objects = append(r.objects, part.objects...)
}

func (r *result) name() string {
	if r.deployment == nil {
		return ""
	}
	return r.deployment.Name
}

func (r *result) resources() (total int) {
	for _, count := range r.counts {
		total += count
	}
	return total
}
