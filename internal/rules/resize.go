package rules

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// claimCannotGrow reports a larger claim whose class, if the repository holds it, does not allow expansion.
func claimCannotGrow(s *Subject, before *deploy.Object, kept deploy.Fields) []manifest.Problem {
	if !s.Is("", "PersistentVolumeClaim") || s.Apply.Method == deploy.Unknown {
		return nil
	}
	path := manifest.Keys("spec", "resources", "requests", "storage")
	sizeOf := func(claim map[string]any) resource.Quantity {
		written, _ := path.Follow(claim)
		size, _ := resource.ParseQuantity(fmt.Sprint(written)) // validation reports a bad one
		return size
	}
	claim := kept.Restore(s.Resource.Object, before.Object)
	if was, is := sizeOf(before.Object), sizeOf(claim); was.IsZero() || is.Cmp(was) <= 0 {
		return nil
	}
	problem := manifest.Problem{Severity: finding.Error, Rule: finding.ImmutableField, Path: path, Message: "a claim without a storage class cannot grow"}
	name := cmp.Or(s.Annotation("volume.beta.kubernetes.io/storage-class"), manifest.Get[string](claim, "spec", "storageClassName"))
	if name == "" && manifest.Get[any](claim, "spec", "storageClassName") != nil {
		return []manifest.Problem{problem}
	}
	classes, isCertain := s.Model.Nearest(s.Deployment, cluster.Query{Group: "storage.k8s.io", Kind: "StorageClass", Name: name})
	classes = slices.DeleteFunc(classes, func(class *deploy.Object) bool {
		return name == "" && class.Annotation("storageclass.kubernetes.io/is-default-class") != "true"
	})
	if len(classes) == 0 || slices.ContainsFunc(classes, func(class *deploy.Object) bool { return class.Object["allowVolumeExpansion"] == true }) {
		return nil
	}
	if !isCertain {
		problem.Severity = finding.Warning
	}
	problem.Message = fmt.Sprintf("the claim cannot grow, as the storage class %q does not set allowVolumeExpansion", classes[0].Name)
	problem.Related = []manifest.Reference{classes[0].Field(manifest.Keys("allowVolumeExpansion"), "the storage class")}
	return []manifest.Problem{problem}
}
