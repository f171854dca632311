package render

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	kjson "sigs.k8s.io/json"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/jsonnet"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/recent"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/remote"
	"github.com/kubevet/kubevet/internal/repo"
)

// job is a recipe to build or, if Set is not nil, an ApplicationSet to expand.
type job struct {
	// View is set when the tree differs from that of the worker's last job.
	View      *view
	Recipe    recipe.Recipe
	Cluster   recipe.Cluster
	Downloads map[remote.Ref]remote.Local
	// Set is a setRequest as JSON.
	Set []byte
	// Checkouts holds the other repositories that the set's generators have asked for.
	Checkouts map[recipe.Repository]unpacked
}

type setRequest struct {
	Object   map[string]any
	Self     deploy.Repository
	Clusters []argocd.Cluster
}

type view struct {
	Root  string
	Edits repo.Edits
}

type result struct {
	// Objects holds JSON from kustomize, Jsonnet or an expansion, and Documents YAML from Helm.
	Objects   [][]byte
	Documents []helm.Document
	Trail     Trail
	// Wanted lists downloads without which the render could not go on.
	Wanted []remote.Ref
	// WantedCheckouts lists the other repositories that an expansion lacked.
	WantedCheckouts []recipe.Repository
	Problem         *manifest.Problem
}

var errNotDownloaded = errors.New("not downloaded yet")

func (j job) run(tree *repo.Tree, files func() []string, cache *recent.Cache) (done result) {
	defer func() {
		if recover() != nil { // what it says could quote a Secret
			done = result{Problem: &manifest.Problem{Severity: finding.Error, Rule: finding.BuildFailed, Message: "the renderer crashes on this input"}}
		}
	}()
	var err error
	if j.Set != nil {
		err = j.expand(tree, files, &done)
	} else {
		reads := map[string]bool{}
		err = j.build(tree.Recording(reads), cache, &done)
		done.Trail.Reads = slices.Collect(maps.Keys(reads))
	}
	if problem, isProblem := errors.AsType[*manifest.Problem](err); isProblem {
		done.Problem = problem
	} else if err != nil {
		done.Problem = new(repo.Problem("", err))
	} else if done.size() > maxOutput {
		done = result{Problem: overLimit("the render is larger than %d MiB", maxOutput>>20)}
	}
	return done
}

func (j job) expand(tree *repo.Tree, files func() []string, done *result) error {
	var request setRequest
	if err := kjson.UnmarshalCaseSensitivePreserveInts(j.Set, &request); err != nil {
		return err
	}
	var opened parallel.Memo[string, *inputs.Index]
	repository := argocd.Repository{Tree: tree, Files: files, Self: request.Self, Clusters: request.Clusters}
	repository.Open = func(source recipe.Repository) (argocd.Repository, error) {
		switch there, isThere := j.Checkouts[source]; {
		case !isThere:
			done.WantedCheckouts = append(done.WantedCheckouts, source)
			return argocd.Repository{}, errNotDownloaded
		case there.Failure != "":
			return argocd.Repository{}, errors.New(there.Failure)
		default:
			index := opened.Get(there.Root, func() *inputs.Index { return openCheckout(there.Root) })
			return argocd.Repository{Tree: index.Tree, Files: index.Files}, nil
		}
	}
	expansion, err := json.Marshal(argocd.Expand(manifest.NewResource(request.Object), repository))
	done.Objects = [][]byte{expansion}
	return err
}

func (j job) build(tree *repo.Tree, cache *recent.Cache, done *result) error {
	env := helm.Env{Tree: tree, Cache: cache, Cluster: j.Cluster, ClockShift: j.Recipe.ClockShift, Download: func(ref remote.Ref) (remote.Local, error) {
		local, isThere := j.Downloads[ref]
		if !isThere {
			done.Wanted = append(done.Wanted, ref)
			return local, errNotDownloaded
		}
		return local, nil
	}}
	if j.Recipe.Jsonnet != nil {
		objects, err := jsonnet.Evaluate(*j.Recipe.Jsonnet, tree)
		done.Objects = objects
		return err
	}
	if j.Recipe.Helm != nil {
		output, err := renderChart(j.Recipe, env)
		done.Documents = output.Documents
		done.Trail.addChart(output)
		return err
	}
	output, err := buildKustomization(j.Recipe, env)
	done.Objects = output.Resources
	for _, plugin := range output.Plugins {
		done.Trail.LeftOut = append(done.Trail.LeftOut, "the kustomize plugin "+plugin+" was not run")
	}
	for _, chart := range output.Charts {
		done.Trail.addChart(chart)
	}
	return err
}

func (r result) size() int {
	total := 0
	for _, object := range r.Objects {
		total += len(object)
	}
	for _, document := range r.Documents {
		total += len(document.Text)
	}
	return total
}

func (t *Trail) addChart(chart helm.Output) {
	t.ValuesFiles = append(t.ValuesFiles, chart.ValuesFiles...)
	t.Templates = append(t.Templates, chart.Templates...)
	t.AbsentAPIs = append(t.AbsentAPIs, chart.AbsentAPIs...)
	t.Given = append(t.Given, chart.Given)
	t.IsRandom = t.IsRandom || chart.Random
	if chart.Partial != "" {
		t.LeftOut = append(t.LeftOut, chart.Partial)
	}
}
