package argocd

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
)

func (s *source) planKustomization() bool {
	options, at := fieldsAt(s.spec, "kustomize"), manifest.Keys("kustomize")
	overrides := recipe.Overrides{
		NamePrefix:        textAt(options, "namePrefix"),
		NameSuffix:        textAt(options, "nameSuffix"),
		Namespace:         textAt(options, "namespace"),
		CommonLabels:      s.substituteAll(pairsAt(options, "commonLabels")),
		CommonAnnotations: pairsAt(options, "commonAnnotations"),
	}
	if overrides.CommonLabels != nil {
		overrides.ForceCommonLabels = flagAt(options, "forceCommonLabels")
		overrides.LabelWithoutSelector = flagAt(options, "labelWithoutSelector")
		overrides.LabelIncludeTemplates = flagAt(options, "labelIncludeTemplates")
	}
	overrides.ForceCommonAnnotations = overrides.CommonAnnotations != nil && flagAt(options, "forceCommonAnnotations")
	if flagAt(options, "commonAnnotationsEnvsubst") {
		s.substituteAll(overrides.CommonAnnotations)
	}
	for _, image := range textsAt(options, "images") {
		overrides.Images = append(overrides.Images, s.substitute(image))
	}
	for i, replica := range listAt(options, "replicas") {
		count, err := strconv.ParseInt(fmt.Sprint(fieldsAt(replica)["count"]), 10, 64)
		if err != nil {
			return s.fail(finding.BuildFailed, at.Key("replicas").Index(i).Key("count"), "the replica count must be a whole number")
		}
		overrides.Replicas = append(overrides.Replicas, recipe.Replica{Name: textAt(replica, "name"), Count: count})
	}
	for _, patch := range listAt(options, "patches") {
		overrides.Patches = append(overrides.Patches, patchOf(patch))
	}
	for i, component := range textsAt(options, "components") {
		dir := path.Join(s.deployment.Path, component)
		if flagAt(options, "ignoreMissingComponents") && !s.Tree.IsDir(dir) {
			continue
		}
		if isRemote := strings.Contains(component, ":") || strings.HasPrefix(component, "github.com/"); !isRemote && !s.exists(dir, at.Key("components").Index(i), true) {
			return false
		}
		overrides.Components = append(overrides.Components, component)
	}
	s.deployment.Recipe.Kustomize = &recipe.Kustomize{Dir: s.deployment.Path, Overrides: overrides, Cluster: clusterOf(options)}
	return !hasUnknown(overrides.CommonLabels) && !hasUnknown(overrides.CommonAnnotations) && !hasUnknown(strings.Join(overrides.Images, ""))
}

func patchOf(written any) recipe.Patch {
	patch := recipe.Patch{Path: textAt(written, "path"), Patch: textAt(written, "patch"), Target: pairsAt(written, "target")}
	if options := fieldsAt(written, "options"); len(options) > 0 {
		patch.Options = map[string]bool{}
		for option, value := range options {
			patch.Options[option] = flagAt(value)
		}
	}
	return patch
}

// clusterOf reads the two fields with which a helm or kustomize block overrides what the cluster says.
func clusterOf(options fields) recipe.Cluster {
	return recipe.Cluster{KubeVersion: textAt(options, "kubeVersion"), APIVersions: textsAt(options, "apiVersions")}
}
