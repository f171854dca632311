// Package deploy says what a repository deploys, where and how, as plain data
// in no tool's words. Packages argocd and flux translate their resources into it.
package deploy

import (
	"encoding/json"
	"path"
	"regexp"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
)

// Deployment is one render on its way to one cluster. Reports call it a target.
// What nothing deploys is a Deployment too, with no Origin and an unknown cluster.
type Deployment struct {
	// Name is unique in a run, and Why says how the deployment was found.
	Name, Why string
	// Path is its folder or, for a loose manifest, its file. A remote chart, another repository's folder and standard input have none.
	Path   string
	Recipe recipe.Recipe
	// Reads names the files that went into the recipe.
	Reads   []string
	Cluster Cluster
	// Namespace is for resources that name none. It is empty if there is none or it is not known.
	Namespace string
	Project   string
	Policy    Policy
	Origin    *Origin
	// LeftOut says what the tool does to the render that kubevet does not.
	LeftOut string
	// IsFragment marks what seems to be used by nothing. Its faults are only warnings.
	IsFragment bool
}

// Tool is a program that deploys.
type Tool uint8

// The tools.
const (
	ArgoCD Tool = iota
	Flux
)

// Origin is the resource that asks for a deployment.
type Origin struct {
	Tool Tool
	// Holder is the Application, ApplicationSet, Kustomization or HelmRelease as it is written,
	// and Field the part of it that names the source.
	Holder *Object
	Field  manifest.Path
	// Owner is the resource that owns the deployed objects: the holder, or an Application
	// that it generates. It is nil if only a live generator could tell. Name is its name.
	Owner *manifest.Resource
	Name  string
	// Sources holds the ConfigMaps and Secrets whose data is in the recipe.
	Sources []*Object
	// Pin is set if a resource other than the holder names the revision of a source, or the version of a chart.
	Pin *Pin
	// Copies lists the values files that come from another repository or revision.
	Copies []CopiedValues
}

// CopiedValues ties a layer of a recipe's Helm values to the fields of the holder that name its file and its revision.
type CopiedValues struct {
	Layer           int
	Field, Revision manifest.Path
}

// Pin is the field that names a revision or a version.
type Pin struct {
	Object *Object
	Field  manifest.Path
}

// Object is a resource as one deployment has it.
type Object struct {
	manifest.Item
	Deployment *Deployment
	// Generator is the ApplicationSet that made the object, if one did.
	Generator *Object
}

// Plan is what one Application, ApplicationSet or Flux resource asks for.
type Plan struct {
	// Deployments have yet to be given a holder and a name.
	Deployments []*Deployment
	// Generated holds those of an ApplicationSet's Applications that are known in full.
	Generated []*manifest.Resource
	// Problems have paths in the planned resource.
	Problems []manifest.Problem
	// Missing holds absent paths, each in its Clue, that were made for a cluster or
	// another item which may not exist. One matters only if a change removed the path.
	Missing []manifest.Problem
	// PassedOver names the files of a deployed folder that its patterns leave out.
	PassedOver []string
}

// IsBuilt reports whether kustomize, Helm or Jsonnet makes the resources, or they come from another repository.
func (d *Deployment) IsBuilt() bool { return d.Recipe.Tool() != "files" || d.Recipe.Source != nil }

// IsLoose reports whether the deployment is plain manifests that nothing deploys.
func (d *Deployment) IsLoose() bool { return !d.IsBuilt() && d.Origin == nil }

// IsStream reports whether the deployment is standard input.
func (d *Deployment) IsStream() bool { return d.IsLoose() && d.Path == "" }

// RootFolder is where the chain of holders that leads to a deployment starts.
// Two such folders may be applied to different clusters, or one of them to none. A file that nothing lists stands for itself.
func (d *Deployment) RootFolder() string {
	for d.Origin != nil {
		d = d.Origin.Holder.Deployment
	}
	if d.IsLoose() && !d.IsFragment {
		return path.Dir(d.Path)
	}
	return d.Path
}

// ID tells the deployment from the others, and stays the same when its content or settings change.
func (d *Deployment) ID() string {
	if d.Origin == nil {
		return d.Path
	}
	return d.Path + "\n" + d.Origin.Name + "\n" + d.Cluster.String()
}

// Home is equal for deployments whose objects stand beside each other. Only the loose files of one folder share one.
func (d *Deployment) Home() string {
	if d.IsLoose() && !d.IsStream() {
		return path.Dir(d.Path)
	}
	return "\n" + d.ID()
}

// Key is equal for two deployments that get the same verdict from the same files.
func (d *Deployment) Key() string {
	if d.IsLoose() && !d.IsFragment && len(d.Recipe.Files) == 1 {
		return d.Recipe.Files[0]
	}
	return d.Recipe.Key() + d.Settings()
}

// Settings is equal for two deployments in which the same object gets the same verdict.
func (d *Deployment) Settings() string {
	var owner map[string]any
	if d.Origin != nil && d.Origin.Owner != nil {
		owner = d.Origin.Owner.Object
	}
	text, _ := json.Marshal([]any{d.Cluster, d.Namespace, d.Project, d.Policy, d.LeftOut, d.IsFragment, d.Origin != nil, owner}) // it is plain data
	return string(text)
}

// Destination is the namespace that the object lands in, if its kind has one.
func (o *Object) Destination() string {
	if o.Namespace != "" {
		return o.Namespace
	}
	return o.Deployment.Namespace
}

// StableName is the object's name without the hash that kustomize adds to a generated one.
func (o *Object) StableName() string {
	if o.Deployment.Recipe.Kustomize != nil && (o.Kind == "ConfigMap" || o.Kind == "Secret") {
		return hashSuffix.ReplaceAllString(o.Name, "")
	}
	return o.Name
}

var hashSuffix = regexp.MustCompile(`-[245-9bcdfghkmt]{10}$`)

// Field refers to one of the object's fields, as the other end of a problem.
func (o *Object) Field(path manifest.Path, message string) manifest.Reference {
	written, path := o.Written(path)
	return manifest.Reference{Item: written.Item, Target: o.Deployment.Name, Path: path, Message: message}
}

// Written returns where a field of the object is written: for a generated Application, in its template.
func (o *Object) Written(path manifest.Path) (*Object, manifest.Path) {
	if o.Generator == nil {
		return o, path
	}
	return o.Generator, append(manifest.Keys("spec", "template"), path...)
}
