package flux

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
)

// unknownDigest stands for the twelve characters of a digest or a commit that Flux adds to a chart's version.
const unknownDigest = "000000000000"

func (p *planner) planRelease() {
	d := &deploy.Deployment{Namespace: cmp.Or(p.text("targetNamespace"), p.object.Destination())}
	chart, build := &recipe.Helm{
		Release: p.releaseName(), Namespace: d.Namespace, AsHelm4: p.isAtLeast(8),
		SkipCRDs:             (p.text("install", "crds") == "Skip" || p.flag("install", "skipCRDs")) && !strings.HasPrefix(p.text("upgrade", "crds"), "Create"),
		SkipTests:            !p.flag("test", "enable"),
		SkipHooks:            p.flag("install", "disableHooks") && p.flag("upgrade", "disableHooks"),
		SkipSchemaValidation: p.flag("install", "disableSchemaValidation") || p.flag("upgrade", "disableSchemaValidation"),
	}, new(recipe.Flux)
	d.Recipe = recipe.Recipe{Helm: chart, Flux: build}

	field, isFound := specField("chartRef"), false
	switch ref := sourceReference(p.spec["chartRef"], p.object.Destination()); {
	case p.spec["chartRef"] == nil:
		field = specField("chart", "spec", "chart")
		isFound = p.chartFromSpec(d, manifest.Get[any](p.spec, "chart", "spec"), p.object.Destination(), field, specField("chart", "spec", "sourceRef"))
	case ref.Kind == "ExternalArtifact":
		isFound = p.localChart(d, ref, ".", field, field)
	case ref.Kind == "HelmChart":
		if o := p.chartSource(ref, field); o != nil {
			p.pin = &deploy.Pin{Object: o, Field: specField("version")}
			isFound = p.chartFromSpec(d, o.Object["spec"], ref.Namespace, field, field)
		}
	default:
		isFound = p.registryChart(chart, p.chartSource(ref, field), field)
	}
	if isFound && strings.Contains(fmt.Sprint(chart.Chart, chart.Release), "${") {
		p.notChecked(field, "its chart or its release name holds a variable whose value is not known")
	}
	if p.addValues(d); !isFound || len(p.result.Problems) > 0 {
		return
	}
	for _, renderer := range manifest.Get[[]any](p.spec, "postRenderers") {
		edits := manifest.Get[any](renderer, "kustomize")
		build.Release.PostRenderers = append(build.Release.PostRenderers, recipe.PostRenderer{Patches: patchesIn(edits), Images: decode[[]recipe.Image](manifest.Get[any](edits, "images"))})
	}
	build.Release.Labels = map[string]string{helmGroup + "/name": p.object.Name, helmGroup + "/namespace": p.object.Destination()}
	build.Release.KeepsHooks = p.text("postRenderStrategy") == "nohooks" || !p.isAtLeast(9)
	d.Policy.Prunes, d.Policy.CreatesNamespace = true, p.flag("install", "createNamespace")
	if chart.AsHelm4 && manifest.Get[any](p.spec, "install", "serverSideApply") != false {
		d.Policy.Method = deploy.ServerSide
	}
	p.add(d, field)
}

func (p *planner) releaseName() string {
	const longest, kept = 53, 40
	name := cmp.Or(p.text("releaseName"), strings.TrimPrefix(p.text("targetNamespace")+"-"+p.object.Name, "-"))
	if len(name) > longest {
		return fmt.Sprintf("%s-%x", name[:kept], sha256.Sum256([]byte(name)))[:longest]
	}
	return name
}

// chartSource returns the source that a reference leads to, or else says in the plan that there is none.
func (p *planner) chartSource(ref Reference, at manifest.Path) *deploy.Object {
	o, _ := p.find(ref)
	if o == nil {
		p.notChecked(at, "the repository does not tell which chart the %s %s of namespace %q provides to its cluster", ref.Kind, ref.Name, ref.Namespace)
	}
	return o
}

// chartFromSpec reads the spec of a HelmChart, or a HelmRelease's template for one.
func (p *planner) chartFromSpec(d *deploy.Deployment, spec any, namespace string, at, refAt manifest.Path) (isFound bool) {
	chart, ref, name := d.Recipe.Helm, sourceReference(manifest.Get[any](spec, "sourceRef"), namespace), manifest.Get[string](spec, "chart")
	if name == "" || ref.Name == "" {
		p.notChecked(at, "it names no chart, or no source")
		return false
	}
	if ref.Kind != "HelmRepository" {
		isFound = p.localChart(d, ref, name, at, refAt)
	} else if o := p.chartSource(ref, refAt); o != nil {
		isFound, chart.Chart = true, recipe.Chart{Repository: manifest.Get[string](o.Object, "spec", "url"), Name: name, Version: manifest.Get[string](spec, "version")}
	}
	for _, file := range decode[[]string](manifest.Get[any](spec, "valuesFiles")) {
		values := recipe.Values{ChartFile: file, Optional: manifest.Get[bool](spec, "ignoreMissingValuesFiles")}
		if chart.Dir != "" {
			values.File, values.ChartFile = path.Join(".", file), ""
		}
		chart.Defaults, chart.VersionMetadata = append(chart.Defaults, values), "1" // the HelmChart's generation
	}
	if chart.Dir != "" && manifest.Get[string](spec, "reconcileStrategy") == "Revision" {
		chart.VersionMetadata = strings.TrimSuffix(unknownDigest+"."+chart.VersionMetadata, ".")
	}
	return isFound
}

func (p *planner) localChart(d *deploy.Deployment, ref Reference, name string, at, refAt manifest.Path) bool {
	if strings.HasSuffix(name, ".tgz") {
		p.notChecked(at, "a packaged chart in a %s is not rendered", ref.Kind)
		return false
	}
	source, dir, isFound := p.localFolder(ref, name, at, refAt)
	if !isFound {
		return false
	}
	artifact := p.Index.Artifact(source.Artifact)
	// An artifact that is a chart may have it in its one folder, as an archive does.
	if entries, _ := artifact.Tree.List(dir); dir == recipe.CopyRoot && len(entries) == 1 && entries[0].Type.IsDir() {
		dir = path.Join(dir, entries[0].Name)
	}
	if !artifact.Tree.IsFile(path.Join(dir, "Chart.yaml")) {
		p.refuse(finding.MissingPath, at, "the folder %s has no Chart.yaml", artifact.Original(dir))
		return false
	}
	d.Path, d.Recipe.Helm.Dir, d.Recipe.Flux.Artifact = artifact.Original(dir), dir, source.Artifact
	return true
}

func (p *planner) registryChart(chart *recipe.Helm, source *deploy.Object, at manifest.Path) bool {
	if source == nil {
		return false
	}
	ref := func(key string) string { return manifest.Get[string](source.Object, "spec", "ref", key) }
	if ref("digest") == "" && ref("semverFilter") != "" {
		p.notChecked(at, "its source picks a version by semverFilter, which kubevet does not follow")
		return false
	}
	repository, name := path.Split(strings.TrimRight(manifest.Get[string](source.Object, "spec", "url"), "/"))
	chart.Chart = recipe.Chart{Repository: strings.TrimSuffix(repository, "/"), Name: name, Version: cmp.Or(ref("digest"), ref("semver"), ref("tag"), "latest")}
	chart.VersionMetadata, p.pin = unknownDigest, pinOf(source, "tag", "semver", "digest")
	return true
}

func (p *planner) addValues(d *deploy.Deployment) {
	release := &d.Recipe.Flux.Release
	if values := manifest.Get[map[string]any](p.spec, "values"); values != nil {
		release.Values, _ = json.Marshal(values) // it came from JSON or YAML
	}
	var lacking []string
	for i, entry := range manifest.Get[[]any](p.spec, "valuesFrom") {
		read := p.readData(entry)
		from := recipe.ValuesFrom{Source: read.Source, Key: cmp.Or(manifest.Get[string](entry, "valuesKey"), "values.yaml"),
			TargetPath: manifest.Get[string](entry, "targetPath"), Literal: manifest.Get[bool](entry, "literal")}
		text, isKnown := read.values[from.Key]
		from.Inline, from.IsUnknown = text, from.IsUnknown || slices.Contains(read.encrypted, from.Key)
		switch {
		case from.IsUnknown && from.TargetPath != "":
			from.Inline, from.Literal, d.Policy.HasUnknownVariables = "${unknown}", true, true
		case from.IsUnknown:
			lacking = append(lacking, from.Kind+" "+from.Name)
			continue
		case !isKnown:
			if !manifest.Get[bool](entry, "optional") {
				p.refuse(finding.BuildFailed, specField("valuesFrom").Index(i).Key("valuesKey"), "the %s %s has no key %s", from.Kind, from.Name, from.Key)
			}
			continue
		}
		release.From = append(release.From, from)
	}
	if len(lacking) > 0 {
		d.Policy.LacksValues, d.LeftOut = true, "it was rendered without the values of "+strings.Join(lacking, " and ")+", which the repository does not show"
	}
	d.Policy.HasUnknownVariables = d.Policy.HasUnknownVariables || p.holdsVariables(p.spec)
	d.Policy.Decrypts = strings.Contains(string(release.Values), "ENC[")
	release.HasUnknownValues = d.Policy.LacksValues || d.Policy.HasUnknownVariables || d.Policy.Decrypts
}
