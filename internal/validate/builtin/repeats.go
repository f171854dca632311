package builtin

import (
	"hash/maphash"
	"maps"
	"slices"

	"github.com/kubevet/kubevet/internal/manifest"
)

// withoutRepeats returns a CRD in which each object field that repeats an earlier one has an empty schema.
// If that is valid, so is the CRD. Large ones are mostly repeats, and without this 30 charts take a third longer.
func withoutRepeats(crd map[string]any) (short map[string]any, isShorter bool) {
	s := shortener{seed: maphash.MakeSeed(), seen: map[uint64]bool{}}
	versions := slices.Clone(manifest.Get[[]any](crd, "spec", "versions"))
	for i, version := range versions {
		if root := manifest.Get[map[string]any](version, "schema", "openAPIV3Schema"); root != nil {
			root, _ = s.shorten(root, true)
			versions[i] = with(version, "schema", with(manifest.Get[any](version, "schema"), "openAPIV3Schema", root))
		}
	}
	if s.cuts == 0 {
		return crd, false
	}
	return with(crd, "spec", with(crd["spec"], "versions", versions)), true
}

// with copies a map, and sets one key of the copy.
func with(fields any, key string, value any) map[string]any {
	copied := maps.Clone(manifest.Get[map[string]any](fields))
	copied[key] = value
	return copied
}

type shortener struct {
	seed maphash.Seed
	// seen holds the hashes of the fields that are kept.
	seen map[uint64]bool
	// cuts counts the fields that were emptied, and pinned the schemas that were left whole.
	cuts, pinned int
}

// dependsOnPlace reports whether the verdict on a schema and those below it is not the sum of their own. A CEL rule, which allOf may
// hold too, costs more in a list. It and a default are checked against all below them. A resource's metadata has rules of its own.
func dependsOnPlace(schema map[string]any) bool {
	hasDeepDefault := manifest.Get[map[string]any](schema, "default") != nil || manifest.Get[[]any](schema, "default") != nil
	return hasDeepDefault || schema["x-kubernetes-validations"] != nil || schema["allOf"] != nil || schema["x-kubernetes-embedded-resource"] != nil
}

// shorten also returns the hash of the schema as it was.
func (s *shortener) shorten(schema map[string]any, isRoot bool) (short map[string]any, hash uint64) {
	if dependsOnPlace(schema) {
		s.pinned++
		return schema, 0
	}
	short = maps.Clone(schema)
	for keyword, value := range schema {
		var part uint64
		switch below, isMap := value.(map[string]any); {
		case isMap && keyword == "properties":
			short[keyword], part = s.shortenFields(below, isRoot)
		case isMap && (keyword == "items" || keyword == "additionalProperties"):
			short[keyword], part = s.shorten(below, false)
		case keyword != "description":
			part = s.hash(value)
		}
		hash += s.hashEntry(keyword, part)
	}
	return short, hash
}

func (s *shortener) shortenFields(fields map[string]any, isRoot bool) (short map[string]any, hash uint64) {
	short = maps.Clone(fields)
	for name, value := range fields {
		field, isMap := value.(map[string]any)
		if !isMap || isRoot && slices.Contains([]string{"apiVersion", "kind", "metadata"}, name) {
			s.pinned++
			continue
		}
		pinnedBefore := s.pinned
		field, part := s.shorten(field, false)
		if s.pinned == pinnedBefore && field["type"] == "object" && field["properties"] != nil {
			if s.seen[part] {
				field = map[string]any{"type": "object"}
				s.cuts++
			}
			s.seen[part] = true
		}
		short[name] = field
		hash += s.hashEntry(name, part)
	}
	return short, hash
}

func (s *shortener) hashEntry(key string, value uint64) uint64 {
	return maphash.Comparable(s.seed, [2]uint64{maphash.String(s.seed, key), value})
}

// hash takes any JSON value. That of a map is a sum, as its keys have no order.
func (s *shortener) hash(value any) (hash uint64) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			hash += s.hashEntry(key, s.hash(field))
		}
		return s.hashEntry("{", hash)
	case []any:
		for _, item := range value {
			hash = s.hashEntry("[", hash) + s.hash(item)
		}
		return s.hashEntry("]", hash)
	}
	return maphash.Comparable(s.seed, value)
}
