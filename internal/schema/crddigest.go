package schema

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubevet/kubevet/internal/fetch"
)

const (
	// cacheFrom is the size at which reading a cached digest beats parsing the YAML.
	cacheFrom = 8 << 10
	// partFrom is the size at which a field's schema is worth keeping apart.
	partFrom = 256
)

// crdDigest is a large CRD as it is cached: without prose, and with the schemas of
// its fields as parts named by their content. Such CRDs repeat themselves, so a
// part is decoded, and its rules compiled, once for all its uses and only if there is one.
// Without it a check of 3,000 real manifests takes a third longer.
type crdDigest struct {
	Versions []crdVersion               `json:"versions"`
	Parts    map[string]json.RawMessage `json:"parts"`
}

func (d *Definition) digest(cache *fetch.Client) (made crdDigest, err error) {
	text, err := cache.Derived(fmt.Sprintf("crd-2-%x", sha256.Sum256(d.text)), func() ([]byte, error) {
		if made.Versions, err = d.versions(); err != nil {
			return nil, err
		}
		made.Parts = map[string]json.RawMessage{}
		for i, version := range made.Versions {
			made.Versions[i].Keywords = made.split(version.Keywords, place{})
		}
		return json.Marshal(made)
	})
	if err == nil && made.Parts == nil {
		err = utiljson.Unmarshal(text, &made)
	}
	return made, err
}

func (c crdDigest) split(keywords map[string]any, at place) map[string]any {
	if at.isBranch() {
		return withoutProse(keywords, at) // validators take a branch whole
	}
	bare := withSubschemas(keywords, c.split)
	if dropProse(bare); at.keyword != "properties" {
		return bare
	}
	text, _ := json.Marshal(bare) // it was read from JSON or YAML
	if len(text) < partFrom {
		return bare
	}
	name := fmt.Sprintf("%.16x", sha256.Sum256(text))
	c.Parts[name] = text
	return map[string]any{"$ref": name}
}
