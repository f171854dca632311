package kustomize

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/pkg/util"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubevet/kubevet/internal/recipe"
)

func hasOverrides(o recipe.Overrides) bool { return !reflect.ValueOf(o).IsZero() }

// override makes the edits that Argo CD makes with `kustomize edit` before it builds.
func override(k *types.Kustomization, o recipe.Overrides) error {
	k.NamePrefix = cmp.Or(o.NamePrefix, k.NamePrefix)
	k.NameSuffix = cmp.Or(o.NameSuffix, k.NameSuffix)
	k.Namespace = cmp.Or(o.Namespace, k.Namespace)
	for _, image := range o.Images {
		k.Images = setImage(k.Images, image)
	}
	for _, replica := range o.Replicas {
		k.Replicas = slices.DeleteFunc(k.Replicas, func(r types.Replica) bool { return r.Name == replica.Name })
		k.Replicas = append(k.Replicas, types.Replica{Name: replica.Name, Count: replica.Count})
	}
	var err error
	if o.LabelWithoutSelector && len(o.CommonLabels) > 0 {
		k.Labels = append(k.Labels, types.Label{Pairs: o.CommonLabels, IncludeTemplates: o.LabelIncludeTemplates})
	} else if k.CommonLabels, err = addPairs(k.CommonLabels, o.CommonLabels, o.ForceCommonLabels, "forceCommonLabels"); err != nil { //nolint:staticcheck // the field that Argo CD sets
		return err
	}
	if k.CommonAnnotations, err = addPairs(k.CommonAnnotations, o.CommonAnnotations, o.ForceCommonAnnotations, "forceCommonAnnotations"); err != nil {
		return err
	}
	for _, component := range o.Components {
		if !slices.Contains(k.Components, component) {
			k.Components = append(k.Components, component)
		}
	}
	encoded, err := json.Marshal(o.Patches)
	if err != nil {
		return err
	}
	var patches []types.Patch
	err = json.Unmarshal(encoded, &patches)
	k.Patches = append(k.Patches, patches...)
	return err
}

func addPairs(present, added map[string]string, force bool, forceField string) (map[string]string, error) {
	if len(added) == 0 {
		return present, nil
	}
	pairs := maps.Clone(added)
	for _, key := range slices.Sorted(maps.Keys(present)) {
		if _, isAdded := added[key]; !isAdded {
			pairs[key] = present[key]
		} else if !force {
			return nil, fmt.Errorf("the Application sets %q, which the kustomization sets too; set %s to replace it", key, forceField)
		}
	}
	return pairs, nil
}

// setImage takes NAME[=NEWNAME][:TAG][@DIGEST], in which a * keeps what the kustomization had.
func setImage(images []types.Image, argument string) []types.Image {
	var image types.Image
	if name, replacement, renames := strings.Cut(argument, "="); renames {
		image.Name = name
		image.NewName, image.NewTag, image.Digest = util.SplitImageName(replacement)
	} else {
		image.Name, image.NewTag, image.Digest = util.SplitImageName(argument)
	}
	var old types.Image
	if i := slices.IndexFunc(images, func(other types.Image) bool { return other.Name == image.Name }); i >= 0 {
		old = images[i]
		images = slices.Delete(images, i, i+1)
	}
	for field, kept := range map[*string]string{&image.NewName: old.NewName, &image.NewTag: old.NewTag, &image.Digest: old.Digest} {
		if *field == "*" {
			*field = kept
		}
	}
	images = append(images, image)
	slices.SortStableFunc(images, func(a, b types.Image) int { return cmp.Compare(a.Name, b.Name) })
	return images
}
