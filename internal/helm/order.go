package helm

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/kubevet/kubevet/internal/manifest"
)

// collect lays the documents out as `helm template` prints them.
func (r *renderer) collect(root *chart.Chart, rendered map[string]string) error {
	maps.DeleteFunc(rendered, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	// Helm 3 sorts webhooks among the kinds that it does not know.
	order := slices.DeleteFunc(slices.Clone(releaseutil.InstallOrder), func(kind string) bool { return strings.HasSuffix(kind, "WebhookConfiguration") })
	outlines, schemas := r.withoutSchemas(rendered)
	hooks, manifests, err := releaseutil.SortManifests(outlines, nil, order)
	if err != nil && len(schemas) > 0 { // an alias may have lost its anchor
		schemas = nil
		hooks, manifests, err = releaseutil.SortManifests(rendered, nil, order)
	}
	if err != nil {
		return r.outputError(rendered, err)
	}
	if !r.recipe.SkipCRDs {
		for _, crd := range root.CRDObjects() {
			r.output.Documents = append(r.output.Documents,
				Document{Template: r.files[crd.Filename].name, Source: crd.Filename, Text: slices.Concat(crd.File.Data, []byte("\n")), IsCRD: true})
		}
	}
	add := func(source, outline string) {
		// Helm trims each document, which decides how a closing block scalar ends. Helm 4.2 post-renders it as it then is.
		text := bytes.TrimSpace(schemas.restore(outline))
		if !r.recipe.AsHelm4 {
			text = append(text, '\n')
		}
		r.output.Documents = append(r.output.Documents, Document{Template: r.files[source].name, Source: source, Text: text})
	}
	for _, document := range manifests {
		add(document.Name, document.Content)
	}
	for _, hook := range hooks {
		if !r.recipe.SkipHooks && (!r.recipe.SkipTests || !slices.Contains(hook.Events, release.HookTest)) {
			add(hook.Path, hook.Manifest)
		}
	}
	return nil
}

const standInPrefix = "kubevetSchema"

// cutSchemas maps the line that stands for a schema to its text.
type cutSchemas map[string][]byte

// withoutSchemas spares Helm the parsing of CRDs only to learn their kind, which is half the time of a chart that has them.
// A syntax error in a schema is then found later and with no line, so the repository's templates stay whole by default.
func (r *renderer) withoutSchemas(rendered map[string]string) (map[string]string, cutSchemas) {
	outlines, schemas := maps.Clone(rendered), cutSchemas{}
	for name, text := range rendered {
		if (r.files[name].name == "" || r.SkimsSchemas) && !strings.Contains(text, standInPrefix) {
			outline, _ := manifest.CutSchemas([]byte(text), func(entry []byte) string {
				standIn := fmt.Sprintf("%s%d: {}\n", standInPrefix, len(schemas))
				schemas[standIn] = entry
				return standIn
			})
			outlines[name] = string(outline)
		}
	}
	return outlines, schemas
}

func (s cutSchemas) restore(outline string) (text []byte) {
	for line := range strings.Lines(outline) {
		start := max(0, strings.Index(line, standInPrefix))
		if schema, wasCut := s[line[start:]]; wasCut {
			text = append(append(text, line[:start]...), schema...)
		} else {
			text = append(text, line...)
		}
	}
	return text
}
