package argocd

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/pkg/util"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
)

func (s *source) planKustomization(dir string) {
	options := cmp.Or(s.spec.Kustomize, new(kustomizeOptions))
	cluster, isValid := s.cluster("kustomize", options.KubeVersion, options.APIVersions)
	overrides := recipe.Overrides{NamePrefix: options.NamePrefix, NameSuffix: options.NameSuffix, Namespace: options.Namespace, Patches: options.Patches}
	if isValid && s.addImagesAndReplicas(&overrides, options) && s.addMetadata(&overrides, options) && s.addComponents(&overrides, options, dir) {
		s.deploy(dir, recipe.Recipe{Kustomize: &recipe.Kustomize{Dir: dir, Version: options.Version, Overrides: overrides, Cluster: cluster}})
	}
}

func (s *source) addImagesAndReplicas(overrides *recipe.Overrides, options *kustomizeOptions) bool {
	for i, written := range options.Images {
		image := s.substitute(written)
		if hasUnknown(image) {
			return false
		}
		if name, _, _ := util.SplitImageName(image); name == image && !strings.Contains(image, "=") {
			return s.fail(finding.BuildFailed, manifest.Keys("kustomize", "images").Index(i), "the image %q needs a new name, a tag or a digest", image)
		}
		overrides.Images = append(overrides.Images, image)
	}
	for i, replica := range options.Replicas {
		count, err := strconv.ParseInt(replica.Count.String(), 10, 64)
		if err != nil {
			return s.fail(finding.BuildFailed, manifest.Keys("kustomize", "replicas").Index(i).Key("count"), "the replica count must be a whole number")
		}
		overrides.Replicas = append(overrides.Replicas, recipe.Replica{Name: replica.Name, Count: count})
	}
	return true
}

func (s *source) addMetadata(overrides *recipe.Overrides, options *kustomizeOptions) bool {
	if len(options.CommonLabels) > 0 {
		if options.LabelIncludeTemplates && !options.LabelWithoutSelector {
			return s.fail(finding.BuildFailed, manifest.Keys("kustomize", "labelIncludeTemplates"), "labelIncludeTemplates needs labelWithoutSelector")
		}
		overrides.CommonLabels, overrides.ForceCommonLabels = s.substituteAll(options.CommonLabels), options.ForceCommonLabels
		overrides.LabelWithoutSelector, overrides.LabelIncludeTemplates = options.LabelWithoutSelector, options.LabelIncludeTemplates
	}
	if len(options.CommonAnnotations) > 0 {
		overrides.CommonAnnotations, overrides.ForceCommonAnnotations = options.CommonAnnotations, options.ForceCommonAnnotations
	}
	if options.CommonAnnotationsEnvsubst {
		s.substituteAll(overrides.CommonAnnotations)
	}
	return !hasUnknown(overrides.CommonLabels) && !hasUnknown(overrides.CommonAnnotations)
}

func (s *source) addComponents(overrides *recipe.Overrides, options *kustomizeOptions, dir string) bool {
	for i, component := range options.Components {
		folder := path.Join(dir, component)
		if options.IgnoreMissingComponents && !s.repository.Tree.IsDir(folder) {
			continue
		}
		isRemote := strings.Contains(component, ":") || strings.HasPrefix(component, "github.com/")
		if !isRemote && !s.exists(folder, manifest.Keys("kustomize", "components").Index(i), true) {
			return false
		}
		overrides.Components = append(overrides.Components, component)
	}
	return true
}
