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
	written := slices.Clone(k.Images)
	for _, image := range o.Images {
		k.Images = setImage(k.Images, written, image)
	}
	for _, replica := range o.Replicas {
		k.Replicas = slices.DeleteFunc(k.Replicas, func(r types.Replica) bool { return r.Name == replica.Name })
		k.Replicas = append(k.Replicas, types.Replica{Name: replica.Name, Count: replica.Count})
	}
	var err error
	if o.LabelWithoutSelector && len(o.CommonLabels) > 0 {
		// They join the first entry that has the same options.
		i := slices.IndexFunc(k.Labels, func(l types.Label) bool { return !l.IncludeSelectors && l.IncludeTemplates == o.LabelIncludeTemplates })
		if i < 0 {
			i, k.Labels = len(k.Labels), append(k.Labels, types.Label{IncludeTemplates: o.LabelIncludeTemplates})
		}
		k.Labels[i].Pairs, err = addPairs(k.Labels[i].Pairs, o.CommonLabels, o.ForceCommonLabels, "forceCommonLabels")
	} else {
		k.CommonLabels, err = addPairs(k.CommonLabels, o.CommonLabels, o.ForceCommonLabels, "forceCommonLabels") //nolint:staticcheck // the field that Argo CD sets
	}
	if err != nil {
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
	for key, value := range pairs {
		if len(value) > 1 && value[0] == '"' && value[len(value)-1] == '"' { // the command strips these
			pairs[key] = value[1 : len(value)-1]
		}
	}
	for _, key := range slices.Sorted(maps.Keys(present)) {
		if _, isAdded := added[key]; !isAdded {
			pairs[key] = present[key]
		} else if !force {
			return nil, fmt.Errorf("the Application sets %q, which the kustomization sets too; set %s to replace it", key, forceField)
		}
	}
	return pairs, nil
}

// setImage takes NAME[=NEWNAME][:TAG][@DIGEST], in which a * keeps what is written in the kustomization.
func setImage(images, written []types.Image, argument string) []types.Image {
	var image types.Image
	if name, replacement, renames := strings.Cut(argument, "="); renames {
		image.Name = name
		image.NewName, image.NewTag, image.Digest = util.SplitImageName(replacement)
	} else {
		image.Name, image.NewTag, image.Digest = util.SplitImageName(argument)
	}
	var old types.Image
	isSame := func(other types.Image) bool { return other.Name == image.Name }
	if i := slices.IndexFunc(written, isSame); i >= 0 {
		old = written[i]
	}
	for field, kept := range map[*string]string{&image.NewName: old.NewName, &image.NewTag: old.NewTag, &image.Digest: old.Digest} {
		if *field == "*" {
			*field = kept
		}
	}
	images = append(slices.DeleteFunc(images, isSame), image)
	slices.SortStableFunc(images, func(a, b types.Image) int { return cmp.Compare(a.Name, b.Name) })
	return images
}
