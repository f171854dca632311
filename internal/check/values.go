package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/trace"
)

func indexReaders(model *cluster.Model) func() map[string][]*deploy.Deployment {
	return sync.OnceValue(func() map[string][]*deploy.Deployment {
		readers := map[string][]*deploy.Deployment{}
		for _, d := range model.Snapshot.Deployments {
			for _, input := range model.Renderer.Index.Of(d).Files {
				if d.IsBuilt() && input.Role != kustomize.Manifests {
					readers[input.Name] = append(readers[input.Name], d)
				}
			}
		}
		return readers
	})
}

// addIgnoredValues warns at each place that sets a value which a chart ignores, unless something else reads it there.
func (j *judge) addIgnoredValues(into *result, output *render.Output) {
	d := into.deployment
	for _, given := range output.Given {
		for _, value := range given.Ignored {
			if output.Failed || d.IsFragment || feedsTemplate(d, value.Path) {
				continue
			}
			message := fmt.Sprintf("the chart %s ignores the value %s", given.Chart, value.Path)
			if value.Meant != "" {
				message += fmt.Sprintf("; did you mean %q?", value.Meant)
			}
			for _, at := range slices.Concat(j.inValuesFiles(given, value.Path), j.inKustomizations(d, given.Chart, value.Path), j.inOrigin(d, value.Path)) {
				at.IsValue = true // one finding, however many charts get the line
				r := newRecord(manifest.Problem{Severity: finding.Warning, Rule: finding.UnusedValue, Message: message, Path: value.Path}, at, d.Name)
				r.subject, into.records = value.Path.String(), append(into.records, r)
			}
		}
	}
}

// feedsTemplate reports whether an ApplicationSet's templates name a key: its generator may read the values file too.
func feedsTemplate(d *deploy.Deployment, value manifest.Path) bool {
	if d.Origin == nil || d.Origin.Holder.Kind != "ApplicationSet" {
		return false
	}
	spec := d.Origin.Holder.Object["spec"]
	return strings.Contains(fmt.Sprint(manifest.Get[any](spec, "generators")), "files:") &&
		regexp.MustCompile(`\{\{[^}]*\b`+regexp.QuoteMeta(value[len(value)-1].Key)+`\b`).MatchString(fmt.Sprint(spec))
}

func (j *judge) inValuesFiles(given helm.GivenValues, value manifest.Path) (places []trace.Answer) {
	index := j.model.Renderer.Index
	for _, file := range given.Files {
		actual, _, _ := index.Tree.Resolve(file) // the render has read it
		isUsedBy := func(reader *deploy.Deployment) bool {
			charts := slices.DeleteFunc(slices.Clone(j.model.Output(reader).Given), func(other helm.GivenValues) bool {
				return !slices.ContainsFunc(other.Files, func(name string) bool { name, _, _ = index.Tree.Resolve(name); return name == actual })
			})
			return !allIgnore(charts, value) || j.model.Output(reader).Failed
		}
		if key := keyIn(firstNode(index.Text(actual)), value); key != nil && !slices.ContainsFunc(j.readers()[actual], isUsedBy) {
			places = append(places, placeOf(actual, key))
		}
	}
	return places
}

// allIgnore is false of no charts, as then the values went into something else.
func allIgnore(charts []helm.GivenValues, value manifest.Path) bool {
	return len(charts) > 0 && !slices.ContainsFunc(charts, func(given helm.GivenValues) bool { return !given.Ignores(value) })
}

// inKustomizations looks in the valuesInline of a chart's entries.
func (j *judge) inKustomizations(d *deploy.Deployment, chart string, value manifest.Path) (places []trace.Answer) {
	index := j.model.Renderer.Index
	for _, input := range index.Of(d).Files {
		if input.Role != kustomize.Settings && input.Role != kustomize.Patch || !manifest.MayHold(index.Text(input.Name), "valuesInline") {
			continue
		}
		for _, document := range manifest.Parse(index.Text(input.Name)) {
			entries := []*yaml.Node{document.Node()} // a generator's settings are one entry
			if list := child(document.Node(), "helmCharts"); list != nil {
				entries = list.Content
			}
			for _, entry := range entries {
				if name, key := child(entry, "name"), keyIn(child(entry, "valuesInline"), value); key != nil && name != nil && name.Value == chart {
					places = append(places, placeOf(input.Name, key))
				}
			}
		}
	}
	return places
}

// inOrigin looks in an Application's inline values and parameters. An ApplicationSet may give the same to several charts.
func (j *judge) inOrigin(d *deploy.Deployment, value manifest.Path) (places []trace.Answer) {
	if d.Origin == nil || d.Recipe.Helm == nil {
		return nil
	}
	if d.Recipe.Flux != nil {
		return j.inHelmRelease(d, value)
	}
	for _, link := range j.model.Snapshot.Links[d.Origin.Holder.Deployment] {
		if slices.Contains(link.Deployments, d) && slices.ContainsFunc(link.Deployments, func(other *deploy.Deployment) bool {
			return other.Recipe.Helm != nil && other.Origin.Name != d.Origin.Name && (setsInline(other, value) || len(helm.ParametersUnder(*other.Recipe.Helm, value)) > 0) &&
				!allIgnore(j.model.Output(other).Given, value)
		}) {
			return nil
		}
	}
	if setsInline(d, value) && !isAnchorIn(d.Origin.Holder.Node(), value) {
		places = append(places, j.tracer.InlineValue(d, value))
	}
	for _, name := range helm.ParametersUnder(*d.Recipe.Helm, value) {
		places = append(places, j.tracer.HelmParameter(d, name))
	}
	return places
}

// inHelmRelease looks in the values of a HelmRelease's own document. A patch may give the same to several charts.
func (j *judge) inHelmRelease(d *deploy.Deployment, value manifest.Path) []trace.Answer {
	index, holder, path := j.model.Renderer.Index, d.Origin.Holder, slices.Concat(manifest.Keys("spec", "values"), value)
	if _, steps := path.Follow(holder.Object); steps < len(path) {
		return nil
	}
	at := j.tracer.Fields(holder.Deployment, []trace.Question{{Item: holder.Item, Path: path, AtKey: true}})[0]
	isOwn := slices.ContainsFunc(index.Of(holder.Deployment).Files, func(input kustomize.Input) bool { return input.Name == at.File && input.Role == kustomize.Manifests })
	for _, document := range manifest.Parse(index.Text(at.File)) {
		if key := keyIn(document.Node(), path); isOwn && key != nil && key.Line == at.Line {
			return []trace.Answer{at}
		}
	}
	return nil
}

func setsInline(d *deploy.Deployment, value manifest.Path) bool {
	for _, values := range d.Recipe.Helm.Values {
		if keyIn(firstNode([]byte(values.Inline)), value) != nil {
			return true
		}
	}
	return false
}

// isAnchorIn finds a value that holds an anchor at any depth of a resource, since the recipe's copy has lost its anchors.
func isAnchorIn(node *yaml.Node, value manifest.Path) bool {
	if node == nil {
		return false
	}
	_, content := entryAt(node, value)
	return content != nil && hasAnchor(content) || slices.ContainsFunc(node.Content, func(inner *yaml.Node) bool { return isAnchorIn(inner, value) })
}

// keyIn returns the key of a value, or nil if there is none. Nor does one count that holds an anchor, which other values use.
func keyIn(values *yaml.Node, value manifest.Path) *yaml.Node {
	if key, content := entryAt(values, value); key != nil && !hasAnchor(content) && !isShared(values, value) {
		return key
	}
	return nil
}

// isShared reports whether the way to a key leads through an anchor or an alias, so that its line sets other values too.
func isShared(node *yaml.Node, value manifest.Path) bool {
	for _, step := range value {
		key, content := manifest.Entry(node, step.Key)
		if node.Anchor != "" || !slices.Contains(node.Content, key) {
			return true
		}
		node = content
	}
	return false
}

func hasAnchor(node *yaml.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, hasAnchor)
}

func entryAt(node *yaml.Node, path manifest.Path) (key, content *yaml.Node) {
	for _, step := range path {
		if node == nil {
			return nil, nil
		}
		key, node = manifest.Entry(manifest.Unalias(node), step.Key)
	}
	return key, node
}

func child(node *yaml.Node, key string) *yaml.Node {
	_, content := entryAt(node, manifest.Keys(key))
	return content
}

func firstNode(text []byte) *yaml.Node {
	if documents := manifest.Parse(text); len(documents) > 0 {
		return documents[0].Node()
	}
	return nil
}

func placeOf(file string, key *yaml.Node) trace.Answer {
	return trace.Answer{File: file, Line: key.Line, Column: key.Column}
}
