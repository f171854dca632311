package check

import (
	"context"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
)

// renderAll renders targets in parallel, by output or firstOutput.
func (s *side) renderAll(ctx context.Context, targets []*discover.Target, how func(context.Context, *discover.Target) *render.Output) []*render.Output {
	return withProgress(s, "rendering", s.pool.Width(), targets, func(target *discover.Target) *render.Output { return how(ctx, target) })
}

func withProgress[Out any](s *side, stage string, width int, targets []*discover.Target, work func(*discover.Target) Out) []Out {
	var done atomic.Int64
	return parallel.MapN(width, targets, func(target *discover.Target) Out {
		result := work(target)
		if s.Progress != nil {
			s.Progress(stage, int(done.Add(1)), len(targets))
		}
		return result
	})
}

// output renders a target as it is deployed. A chart may ask for an API that
// another chart installs, so it needs the plan, and then takes a second render.
func (s *side) output(ctx context.Context, target *discover.Target) *render.Output {
	first := s.firstOutput(ctx, target)
	if len(s.moreAPIs(ctx, first)) == 0 {
		return first
	}
	return s.secondOutputs.Get(target.RecipeKey(), func() *render.Output { return s.rerender(ctx, target, target.Recipe, nil) })
}

// firstOutput renders a target by itself, once for all targets with the same recipe.
func (s *side) firstOutput(ctx context.Context, target *discover.Target) *render.Output {
	switch {
	case isStream(target):
		return render.Stream(StdinName, s.Stdin)
	case !target.IsBuilt():
		return render.Files(s.index.Tree, target.Recipe.Files)
	case s.isBase() && s.rendersLikeHead(target):
		return s.head.firstOutput(ctx, target)
	}
	return s.firstOutputs.Get(target.RecipeKey(), func() *render.Output {
		request := s.request(target)
		request.Vet = func() *render.Failure { return s.vet(target) }
		return s.pool.Render(ctx, request)
	})
}

func (s *side) rendersLikeHead(target *discover.Target) bool {
	return !target.Inputs.Touch(*s.change) && !s.relinked &&
		(!target.Inputs.UsesHelm || reflect.DeepEqual(s.cluster(), s.head.cluster()))
}

func (s *side) request(target *discover.Target) render.Request {
	request := render.Request{Tree: s.index.Tree, Recipe: target.Recipe, Remote: target.Inputs.Remote}
	if target.Inputs.UsesHelm {
		request.Cluster = s.cluster()
	}
	return request
}

// rerender renders a variant of a target, outside the memo.
func (s *side) rerender(ctx context.Context, target *discover.Target, variant recipe.Recipe, edits repo.Edits) *render.Output {
	request := s.request(target)
	request.Recipe, request.Tree = variant, request.Tree.With(edits)
	request.Cluster.APIVersions = slices.Concat(request.Cluster.APIVersions, s.moreAPIs(ctx, s.firstOutput(ctx, target)))
	return s.pool.Render(ctx, request)
}
