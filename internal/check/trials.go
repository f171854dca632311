package check

import (
	"context"
	"maps"
	"slices"
	"sort"
	"sync"

	"github.com/kubevet/kubevet/internal/change"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/fix"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/rules"
)

// trials judges what would come of fixes. A fix that can affect only its own
// document is tried on that. Any other is a change to the tree, and all that it reaches is judged.
type trials struct {
	checker *Checker
	// delta is the change that the run checks, or nil. replaced holds the objects of its base.
	delta    *change.Change
	replaced map[identity]*deploy.Object
	// readers counts, for each file, the deployments other than loose files that read it.
	readers func() map[string]int
	// ofDocuments judges single documents in the tree as it is.
	ofDocuments *judge
	// isBulk says that there are too many loose files, or files to fix, for loose ones to be tried with their neighbours.
	isBulk bool
}

type identity struct {
	cluster                      deploy.Cluster
	path                         string
	group, kind, namespace, name string
}

// identityOf tells objects of unknown clusters apart by where they are written.
func identityOf(o *deploy.Object) identity {
	id := identity{cluster: o.Deployment.Cluster, group: o.Group(), kind: o.Kind, namespace: o.Destination(), name: o.Name}
	if !id.cluster.IsKnown() {
		id.path = o.Deployment.Path
	}
	return id
}

const (
	mostFilesWithNeighbours = 200
	mostLooseFiles          = 1000
	// resourcesPerRender take about as long to judge as a usual target does to render.
	resourcesPerRender = 50
)

func newTrials(c *Checker, delta *change.Change, files int) *trials {
	loose := slices.DeleteFunc(slices.Clone(c.head.model().Snapshot.Deployments), func(d *deploy.Deployment) bool { return !d.IsLoose() })
	t := &trials{checker: c, delta: delta, isBulk: files > mostFilesWithNeighbours || len(loose) > mostLooseFiles, replaced: map[identity]*deploy.Object{}}
	if delta != nil {
		for _, pair := range delta.Pairs {
			if pair.Before != nil {
				t.replaced[identityOf(pair.Before)] = pair.Before
			}
		}
	}
	t.readers = sync.OnceValue(func() map[string]int {
		readers := map[string]int{}
		for _, d := range c.head.model().Snapshot.Deployments {
			if !d.IsLoose() {
				for _, input := range c.head.index.Of(d).Files {
					readers[input.Name]++
				}
			}
		}
		return readers
	})
	t.ofDocuments = t.judge(c.head, nil)
	return t
}

// changeOf says what the run's change would mean for an object in a trial. What
// the cluster would update is the object of the base, never the one with the mistake.
func (t *trials) changeOf(o *deploy.Object) *rules.Change {
	if t.delta == nil {
		return nil
	}
	return &rules.Change{Other: t.replaced[identityOf(o)], Base: t.delta.Base, IsEdited: true, IsReached: true}
}

// judge returns a judge for a trial. effect is what the fixes change in the tree, or nil.
func (t *trials) judge(r *revision, effect *change.Change) *judge {
	model := r.model()
	return &judge{model: model, delta: effect, trials: t, isPlain: r.settings.Plain, tracer: tracerOf(model), readers: indexReaders(model)}
}

func (r *result) faults() (faults []fix.Fault) {
	for _, one := range r.records {
		faults = append(faults, one.fault)
	}
	for _, failure := range r.failures {
		faults = append(faults, fix.Fault{Message: failure})
	}
	return faults
}

// ofTree returns the function that tries fixes on the whole tree, targets that the user did not select included.
func (t *trials) ofTree(ctx context.Context) func(confirmed, batch []*finding.Fix) fix.Trial {
	head := t.checker.head
	current := head
	return func(confirmed, batch []*finding.Fix) (trial fix.Trial) {
		edits := repo.Edits{}
		for name, fixes := range fix.ByFile(slices.Concat(confirmed, batch)) {
			data, err := head.index.Tree.ReadFile(name)
			if err == nil {
				data, err = fix.Apply(data, 1, fixes)
			}
			if err == nil { // or else the faults stay, and the trial fails
				edits[name] = repo.Edit{Data: data}
			}
		}
		files := inputs.NewFileSet(slices.Sorted(maps.Keys(fix.ByFile(batch))))
		fixed := t.checker.newRevision(ctx, head.index.Tree.With(edits), head.settings, head.schemas.Catalog)
		fixed.renderer.Inherit(current.renderer, files)
		fixed.schemas.Inherit(current.schemas)
		fixed.index.Inherit(current.index, files)
		effect := change.Compare(current.model(), fixed.model(), files, change.Options{})
		judgeAll := func(r *revision) []*result {
			reached := effect.Reached(r.model().Snapshot.Deployments)
			r.model().Focus(reached)
			return parallel.MapN(r.renderer.Width(), reached, t.judge(r, effect).deployment)
		}
		for _, one := range judgeAll(current) {
			trial.Before = append(trial.Before, one.faults()...)
		}
		for _, one := range judgeAll(fixed) {
			d := one.deployment
			trial.After = append(trial.After, fix.Target{Faults: one.faults(), Reads: func(file string) bool {
				return fixed.renderer.Touches(d, inputs.NewFileSet([]string{file}))
			}})
			if trial.Renders += one.resources() / resourcesPerRender; d.IsBuilt() {
				trial.Renders++
			}
		}
		trial.Keep = func() { current = fixed }
		return trial
	}
}

// tryDocuments settles the proposals for a plain file that need only their own document, and returns the others.
func (t *trials) tryDocuments(file *fileFixes, text []byte, proposals []*fix.Proposal) (open []*fix.Proposal) {
	d := slices.Collect(maps.Keys(file.owners))[0]
	if len(proposals) == 0 || len(file.owners) > 1 || d.IsBuilt() || !slices.Contains(d.Recipe.Files, file.name) ||
		t.readers()[file.name] > 1 || d.IsLoose() && t.readers()[file.name] > 0 {
		return proposals
	}
	chunks := slices.Collect(manifest.Chunks(text))
	chunkAt := func(line int) int {
		return max(0, sort.Search(len(chunks), func(i int) bool { return chunks[i].Line > line })-1)
	}
	faults, proposed := make([][]fix.Fault, len(chunks)), make([][]*fix.Proposal, len(chunks))
	for _, r := range file.records {
		faults[chunkAt(r.Line)] = append(faults[chunkAt(r.Line)], r.fault)
	}
	for _, p := range proposals {
		proposed[chunkAt(p.Line)] = append(proposed[chunkAt(p.Line)], p)
	}
	j := t.ofDocuments
	isOnly := t.isBulk && d.IsLoose() && len(d.Recipe.Files) == 1 && len(chunks) == 1
	for i, chunk := range chunks {
		if len(proposed[i]) == 0 {
			continue
		}
		before, isContained := faults[i], true
		original := sync.OnceValue(func() []manifest.Item { return render.ReadChunk(d, file.name, chunk).Items })
		if t.delta != nil { // a comparison has run only some of the rules
			_, before = j.document(d, file.name, chunk)
		}
		confirmed := fix.Confirm(proposed[i], func(confirmed, batch []*finding.Fix) fix.Trial {
			edited, _ := fix.Apply(chunk.Text, chunk.Line, slices.Concat(confirmed, batch)) // an error leaves no object
			objects, after := j.document(d, file.name, manifest.Chunk{Text: edited, Line: chunk.Line})
			isContained = isContained && len(objects) == 1 && !j.affectsOthers(original, objects[0], isOnly)
			return fix.Trial{Before: before, After: []fix.Target{{Faults: after, Reads: func(string) bool { return true }}}, Keep: func() { before = after }}
		})
		if isContained {
			file.confirmed = append(file.confirmed, confirmed...)
		} else if len(confirmed) > 0 {
			open = append(open, slices.DeleteFunc(proposed[i], func(p *fix.Proposal) bool { return !slices.Contains(confirmed, p.Fix) })...)
		}
	}
	return open
}

// document judges one document of a plain file.
func (j *judge) document(d *deploy.Deployment, file string, chunk manifest.Chunk) (objects []*deploy.Object, faults []fix.Fault) {
	batch, all := render.ReadChunk(d, file, chunk), &result{deployment: d}
	for _, problem := range batch.Problems {
		j.add(all, problem)
	}
	for _, item := range batch.Items {
		o := &deploy.Object{Item: item, Deployment: d}
		objects = append(objects, o)
		j.addTraced(all, j.object(all, o, false))
	}
	return objects, all.faults()
}

// affectsOthers reports whether fixing an object can change the verdict on another. isOnly says that it is taken to stand alone.
func (j *judge) affectsOthers(original func() []manifest.Item, after *deploy.Object, isOnly bool) bool {
	switch {
	case after.Kind == cluster.CRDKind:
		return true
	case j.isPlain || isOnly:
		return false
	case discover.Steers(after.Resource) || len(original()) != 1:
		return true
	}
	before := &deploy.Object{Item: original()[0], Deployment: after.Deployment}
	return identityOf(before) != identityOf(after) || len(rules.Dependents(j.model, before, after)) > 0
}
