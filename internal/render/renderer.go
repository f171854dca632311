// Package render turns recipes into resources.
//
// Plain files are read in this process. Kustomize, Helm and ApplicationSet templates run in a
// pool of worker processes, because a render that loops or eats memory cannot be stopped in
// any other way. Workers hold no credentials and fetch nothing: they say what they lack, the
// pool downloads it, and the render runs again.
package render

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/flux"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/secret"
)

// Renderer renders the deployments of one tree, each recipe once. It lives for one run, and is safe for concurrent use.
type Renderer struct {
	Index *inputs.Index
	// Secrets learns from all that builds read and give.
	Secrets *secret.Gate
	ctx     context.Context
	pool    *Pool
	// cluster is what charts see of the cluster, unless a render adds more APIs.
	cluster func(deploy.Cluster) recipe.Cluster

	outputs    parallel.Memo[*deploy.Deployment, *Output]
	builds     parallel.Memo[string, *Output]
	files      parallel.Memo[plainFile, []*document]
	sources    parallel.Memo[kustomize.Input, source]
	expansions parallel.Memo[string, argocd.Expansion]
	// origin, if set, renders a tree that differs only in the files of changed.
	origin  *Renderer
	changed inputs.FileSet
}

// NewRenderer returns the renderer of an index's tree.
func NewRenderer(ctx context.Context, pool *Pool, index *inputs.Index, secrets *secret.Gate, cluster func(deploy.Cluster) recipe.Cluster) *Renderer {
	return &Renderer{Index: index, Secrets: secrets, ctx: ctx, pool: pool, cluster: cluster}
}

// Inherit lets an unused renderer take from another the renders that read none of the changed files.
func (r *Renderer) Inherit(origin *Renderer, changed inputs.FileSet) {
	r.origin, r.changed = origin, changed
}

// Width is how many renders at once keep the workers busy while others download.
func (r *Renderer) Width() int { return requestsPerWorker * cap(r.pool.idle) }

// Render renders a deployment. Its charts see moreAPIs too.
func (r *Renderer) Render(d *deploy.Deployment, moreAPIs ...string) *Output {
	if len(moreAPIs) > 0 {
		return r.build(d, moreAPIs)
	}
	return r.outputs.Get(d, func() *Output {
		if d.IsBuilt() {
			return r.build(d, nil)
		}
		output := new(Output)
		for _, name := range d.Recipe.Files {
			file := deployedFile(name, d)
			output.documents = append(output.documents, r.files.Get(file, func() []*document { return file.read(r.Index) })...)
		}
		return output
	})
}

// File reads one file of plain manifests.
func (r *Renderer) File(name string) *Output {
	file := plainFile{name: name}
	return &Output{documents: r.files.Get(file, func() []*document { return file.read(r.Index) })}
}

// Read reads a loose deployment without remembering it.
// What lookups have read, or will read as with standard input, is shared with them instead.
func (r *Renderer) Read(d *deploy.Deployment) *Output {
	if r.outputs.Has(d) || d.IsStream() {
		return r.Render(d)
	}
	output := new(Output)
	for _, name := range d.Recipe.Files {
		output.documents = append(output.documents, plainFile{name: name}.read(r.Index)...)
	}
	return output
}

// Touches reports whether a deployment's render reads any file of the set. It renders only if nothing else can tell.
func (r *Renderer) Touches(d *deploy.Deployment, files inputs.FileSet) bool {
	in := r.Index.Of(d)
	return in.Touch(files) || in.IsIncomplete && slices.ContainsFunc(r.Render(d).Reads, files.Has)
}

func (r *Renderer) build(d *deploy.Deployment, moreAPIs []string) *Output {
	in, key := r.Index.Of(d), d.Recipe.Key()+strings.Join(moreAPIs, " ")
	if in.UsesHelm {
		key += "\n" + r.cluster(d.Cluster).KubeVersion
	}
	return r.builds.Get(key, func() *Output {
		if r.origin != nil && !in.Touch(r.changed) && (!in.UsesHelm || reflect.DeepEqual(r.cluster(d.Cluster), r.origin.cluster(d.Cluster))) {
			if same := r.origin.build(d, moreAPIs); !slices.ContainsFunc(same.Reads, r.changed.Has) {
				return same
			}
		}
		r.Secrets.LearnCopied(flux.SecretValues(d.Recipe.Flux))
		read := r.readSources(d.Recipe, in)
		output := &Output{Failed: true}
		if !read.stopsBuild() {
			output = r.Variant(d, d.Recipe, nil, moreAPIs)
		}
		read.addTo(output)
		for _, item := range output.Items("Secret") {
			r.Secrets.Learn(item.Resource)
		}
		return output
	})
}

// Variant renders a deployment anew, with another recipe or with edited files.
func (r *Renderer) Variant(d *deploy.Deployment, variant recipe.Recipe, edits repo.Edits, moreAPIs []string) *Output {
	if d.Recipe.Source != nil {
		return r.foreign(d, variant, edits, moreAPIs)
	}
	in, next := r.Index.Of(d), job{Recipe: variant}
	if in.UsesHelm {
		next.Cluster = r.cluster(d.Cluster)
		next.Cluster.APIVersions = slices.Concat(next.Cluster.APIVersions, moreAPIs)
	}
	if variant.Flux != nil {
		artifact := r.Index.Artifact(d.Recipe.Flux.Artifact)
		return r.pool.decode(fromArtifact(r.pool.build(r.ctx, artifact.With(edits), next, in.Remote), artifact))
	}
	return r.pool.decode(r.pool.build(r.ctx, r.Index.Tree.With(edits), next, in.Remote))
}

// Expand runs an ApplicationSet's generators and templates.
func (r *Renderer) Expand(set *manifest.Resource, self deploy.Repository, clusters []argocd.Cluster) argocd.Expansion {
	request, _ := json.Marshal(setRequest{set.Object, self, clusters}) // it came from JSON or YAML
	return r.expansions.Get(string(request), func() argocd.Expansion {
		if r.origin != nil {
			if same := r.origin.Expand(set, self, clusters); !same.ReadsTree {
				return same
			}
		}
		return r.pool.expand(r.ctx, r.Index.Tree, request, r.unpacked)
	})
}
