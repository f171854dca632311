package diff

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kubevet/kubevet/internal/change"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// What routine edits are counted as.
const (
	chartLabels  = "chart and version labels"
	checksums    = "checksum annotations, which restart pods"
	hashedNames  = "generated names and the references to them, which restart pods"
	crdSchemas   = "schemas of CRDs"
	randomValues = "values that differ in every render"
)

const schemaKey = "openAPIV3Schema"

// fold marks the edits of a step that follow from others, or that say nothing. renamed holds the new
// name of each generated resource in its deployment, and findRandom gives the paths of random fields.
func fold(s step, renamed map[string]string, findRandom func() map[string]bool) {
	isRandom := sync.OnceValue(findRandom)
	for i := range s.edits {
		e := &s.edits[i]
		key, holder := e.path.fromEnd(0), e.path.fromEnd(1)
		isMetadata := e.path.fromEnd(2) == "metadata"
		switch old, updated := manifest.Get[string](e.before.real), manifest.Get[string](e.after.real); {
		case e.action == finding.Changed && isMetadata && holder == "labels" && (key == "helm.sh/chart" || key == "chart" || key == "app.kubernetes.io/version"):
			e.folded = chartLabels
		case isMetadata && holder == "annotations" && strings.Contains(strings.ToLower(key), "checksum"):
			e.folded = checksums
		case old != "" && updated != "" && renamed[old] == updated:
			e.folded = hashedNames
		case s.after.Kind == cluster.CRDKind && key == schemaKey:
			e.folded = crdSchemas
		case isRandom()[e.path.String()]:
			e.folded = randomValues
		}
	}
}

// generatedNames maps, for each deployment, the old name of each generated resource to its new one.
func generatedNames(steps []step) map[*deploy.Deployment]map[string]string {
	renamed := map[*deploy.Deployment]map[string]string{}
	for _, s := range steps {
		if s.before != nil && s.after != nil && s.before.Name != s.after.Name && s.before.StableName() == s.after.StableName() {
			if renamed[s.after.Deployment] == nil {
				renamed[s.after.Deployment] = map[string]string{}
			}
			renamed[s.after.Deployment][s.before.Name] = s.after.Name
		}
	}
	return renamed
}

// randomFields returns the paths that differ between two renders of the same files, in the base and in the head.
func randomFields(delta *change.Change, s step, shown *screen) map[string]bool {
	differing := func(model *cluster.Model, o *deploy.Object) map[string]bool {
		paths := map[string]bool{}
		if again := model.RenderedAgain(o); again != nil {
			for _, e := range compare(o, again, shown) {
				paths[e.path.String()] = true
			}
		}
		return paths
	}
	paths := differing(delta.Head, s.after)
	if len(paths) > 0 {
		inBase := differing(delta.Base, s.before)
		maps.DeleteFunc(paths, func(path string, _ bool) bool { return !inBase[path] })
	}
	return paths
}

// withoutSchemas returns a CRD with a word in place of each schema, and any other resource as it is.
func withoutSchemas(r *manifest.Resource) *manifest.Resource {
	versions := slices.Clone(manifest.Get[[]any](r.Object, "spec", "versions"))
	if r.Kind != cluster.CRDKind || len(versions) == 0 {
		return r
	}
	for i, version := range versions {
		if fields, isMap := version.(map[string]any); isMap && manifest.Get[any](fields, "schema", schemaKey) != nil {
			fields = maps.Clone(fields)
			versions[i], fields["schema"] = fields, map[string]any{schemaKey: "(folded)"}
		}
	}
	object, spec := maps.Clone(r.Object), maps.Clone(manifest.Get[map[string]any](r.Object, "spec"))
	object["spec"], spec["versions"] = spec, versions
	return manifest.NewResource(object)
}

func folds(steps []step) []finding.Fold {
	var all []finding.Fold
	for _, what := range []string{chartLabels, checksums, hashedNames, crdSchemas, randomValues} {
		one := finding.Fold{What: what}
		for _, s := range steps {
			if count := len(s.edits) - len(slices.DeleteFunc(slices.Clone(s.edits), func(e edit) bool { return e.folded == what })); count > 0 {
				one.Fields, one.Resources, one.Targets = one.Fields+count, one.Resources+1, withTarget(one.Targets, s.target())
			}
		}
		if one.Fields > 0 {
			all = append(all, one)
		}
	}
	return all
}
