// Package apply works out which object the API server is asked to store when a
// manifest is applied over a live one, with the libraries of kubectl and of the server.
//
// In each function, last is the manifest that was applied before in the same
// way, or nil if there is none. A field is removed only if last had it.
package apply

import (
	"encoding/json"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// ClientSide makes kubectl's three-way patch, and applies it. goType is a built-in
// kind's Go type, which says how its lists merge. Without one, lists are replaced.
// The error may quote any value.
func ClientSide(goType runtime.Object, live, last, next map[string]any) (merged map[string]any, err error) {
	var original []byte
	if last != nil {
		original, _ = json.Marshal(last) // all three came from JSON or YAML
	}
	modified, _ := json.Marshal(next)
	current, _ := json.Marshal(live)
	var patched []byte
	if goType == nil {
		patched, err = mergePatched(original, modified, current)
	} else {
		patched, err = strategicallyPatched(goType, original, modified, current)
	}
	if err != nil {
		return nil, err
	}
	err = utiljson.Unmarshal(patched, &merged)
	return merged, err
}

func mergePatched(original, modified, current []byte) ([]byte, error) {
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(current, patch)
}

func strategicallyPatched(goType runtime.Object, original, modified, current []byte) ([]byte, error) {
	tags, err := strategicpatch.NewPatchMetaFromStruct(goType)
	if err != nil {
		return nil, err
	}
	lists := freeForm{tags}
	patch, err := strategicpatch.CreateThreeWayMergePatch(original, modified, current, lists, true)
	if err != nil {
		return nil, err
	}
	return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(current, patch, lists)
}

// freeForm lets a patch go on into a field that holds any JSON, of which the Go type says nothing.
type freeForm struct{ strategicpatch.LookupPatchMeta }

func (f freeForm) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return f.step(f.LookupPatchMeta.LookupPatchMetadataForStruct(key))
}

func (f freeForm) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return f.step(f.LookupPatchMeta.LookupPatchMetadataForSlice(key))
}

func (f freeForm) step(below strategicpatch.LookupPatchMeta, meta strategicpatch.PatchMeta, err error) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	if err != nil {
		return f, strategicpatch.PatchMeta{}, nil //nolint:nilerr // the field is not the type's own
	}
	return freeForm{below}, meta, nil
}
