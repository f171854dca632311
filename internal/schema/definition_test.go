package schema

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubevet/kubevet/internal/manifest"
)

func TestIndexFileReadsACRDHoweverItIsWritten(t *testing.T) {
	const crd = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  versions:
  - schema:
      openAPIV3Schema:
        properties: &fields

# A comment at the margin.
          size: {type: integer}
    name: v1
    served: true
  - {name: v2, served: false, schema: {openAPIV3Schema: {type: object}}}
  group: example.com
  scope: Cluster
  names: {kind: Lamp}
`
	asJSON, _ := yaml.YAMLToJSON([]byte(crd))
	for form, text := range map[string]string{
		"plain": crd,
		"crlf":  strings.ReplaceAll(crd, "\n", "\r\n"),
		"json":  string(asJSON),
		"alias": strings.Replace(crd, "{type: object}", "{properties: *fields}", 1),
		"list":  "items:\n- " + strings.ReplaceAll(crd, "\n", "\n  ") + "\nkind: List\n",
	} {
		definitions := IndexFile(form, []byte(text))
		if len(definitions) != 1 || !slices.Equal(definitions[0].APIVersions, []string{"example.com/v1"}) {
			t.Fatalf("%s gave %+v", form, definitions)
		}
		if versions, err := definitions[0].versions(); err != nil || manifest.Get[string](versions[0].Keywords, "properties", "size", "type") != "integer" {
			t.Errorf("%s gave %+v, %v", form, versions, err)
		}
	}
}
