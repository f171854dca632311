package check

import (
	"context"
	"path"
	"runtime"
	"slices"

	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/trace"
	"github.com/kubevet/kubevet/internal/validate"
)

// outcome is the verdict on one target or, with no target, on the tree as a whole.
type outcome struct {
	target  *discover.Target
	entries []entry
	tally
	// isHidden says that the target gave no resources, for whatever reason.
	isHidden bool
	// failures says what work could not be done.
	failures []string
	// commented lists the files, among those read or blamed, that hold an ignore comment.
	commented []string
	// resources is kept on the base, for the update checks.
	resources map[identity]*manifest.Resource
}

type tally struct{ valid, invalid, unchecked, unchanged, skipped int }

func (t *tally) add(more tally) {
	*t = tally{t.valid + more.valid, t.invalid + more.invalid, t.unchecked + more.unchecked, t.unchanged + more.unchanged, t.skipped + more.skipped}
}

func (t tally) total() int { return t.valid + t.invalid + t.unchecked + t.unchanged + t.skipped }

// entry is a finding as one target has it, before targets are merged.
type entry struct {
	finding.Finding
	// subject says what is at fault, in a way that does not depend on lines or list positions.
	subject string
	// isValue says that the place is that of the value at fault, so that all faults there are one.
	isValue   bool
	isIgnored bool
	// gap is set on the notice for something that was not checked.
	gap *finding.Gap
}

// examiner checks the targets of one side.
type examiner struct {
	*side
	*surroundings
	validator *validate.Validator
	tracer    *trace.Tracer
	// history is nil unless this is the head of a comparison.
	history  *history
	verdicts parallel.Memo[verdictKey, validate.Verdict]
	// loneFiles holds the faults of files whose overlays cannot be rendered.
	loneFiles parallel.Memo[string, []issue]
}

func (s *side) examine(ctx context.Context, targets []*discover.Target, wanted needs, past *history) []*outcome {
	e := &examiner{side: s, surroundings: s.surround(ctx, targets, wanted), history: past, tracer: s.tracer(ctx)}
	e.validator = validate.New(e.surroundings.catalog, validate.Options{Skip: s.settings.Skip, Reject: s.settings.Reject, RequireSchemas: s.settings.RequireSchemas})
	width := runtime.GOMAXPROCS(0)
	if slices.ContainsFunc(targets, (*discover.Target).IsBuilt) {
		width *= 2 // tracing waits for the workers
	}
	outcomes := withProgress(s, "checking", width, targets, func(target *discover.Target) *outcome { return e.examineTarget(ctx, target) })
	outcomes = append(outcomes, s.examineTree())
	s.applyIgnores(outcomes)
	return outcomes
}

func (s *side) tracer(ctx context.Context) *trace.Tracer {
	return &trace.Tracer{
		Index:  s.index,
		Output: func(target *discover.Target) *render.Output { return s.output(ctx, target) },
		Rerender: func(target *discover.Target, variant recipe.Recipe, edits repo.Edits) *render.Output {
			return s.rerender(ctx, target, variant, edits)
		},
	}
}

const unusedComponent = "nothing includes this Component, and it cannot be built alone"

// examineTree reports what belongs to no target.
func (s *side) examineTree() *outcome {
	whole := &outcome{}
	if len(s.Paths) == 0 || len(s.settings.TargetDirs) > 0 {
		return whole
	}
	for _, err := range s.unlisted() {
		whole.failures = append(whole.failures, err.Error())
	}
	for _, file := range s.planned.UnusedComponents {
		if s.change == nil || s.change.Has(path.Dir(file)) {
			whole.addGap(trace.Answer{Place: finding.Place{File: file, Line: 1}}, finding.Gap{Target: file, Reason: unusedComponent})
		}
	}
	s.findComments(whole)
	return whole
}

// text returns a file, or standard input under its name.
func (s *side) text(name string) []byte {
	if name == StdinName && s.Stdin != nil {
		return manifest.Text(s.Stdin)
	}
	return s.index.Text(name)
}
