package check

import (
	"encoding/json"
	"fmt"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/validate"
)

// weigh adjusts a problem to the way the target is deployed.
func (x *examination) weigh(item render.Item, problem manifest.Problem) (weighed manifest.Problem, counts bool) {
	sync := x.target.Sync()
	if problem.Rule == finding.UnknownField && argocd.Unvalidated(item.Resource, sync.Options) && !argocd.ServerSide(item.Resource, sync.Options) {
		problem.Severity = finding.Warning
		problem.Message += " (with Validate=false the cluster drops it)"
	}
	isMoot := problem.Rule == finding.MissingField && sync.IsPatchedLater || problem.Severity == finding.Notice && x.target.IsFragment
	return problem, !isMoot
}

// badDestination reports a deployer's namespace that cannot exist, for a resource that would land in it.
func badDestination(scope validate.Scope, verdict validate.Verdict) []manifest.Problem {
	if scope.Namespace == "" || verdict.ClusterScoped || strings.ContainsAny(scope.Namespace, "$<{") || len(validation.IsDNS1123Label(scope.Namespace)) == 0 {
		return nil
	}
	return []manifest.Problem{{Severity: finding.Error, Rule: finding.InvalidValue, Path: manifest.Keys("metadata", "namespace"),
		Message: fmt.Sprintf("the destination %q is no namespace's name: at most 63 lower-case letters, digits and dashes", scope.Namespace)}}
}

// tooLargeToApply warns of a resource whose copy would not fit into its own annotations. It measures the kinds that get so large.
func (x *examination) tooLargeToApply(item render.Item) []manifest.Problem {
	deployer := x.target.Deployer
	if deployer == nil || deployer.Item.Group() != argocd.Group || !argocd.KeepsCopy(item.Resource, deployer.Options) ||
		item.Kind != crdWord && item.Kind != "ConfigMap" && item.Kind != "Secret" {
		return nil
	}
	text, _ := json.Marshal(item.Object) // it came from JSON or YAML
	if len(text) <= apivalidation.TotalAnnotationSizeLimitB {
		return nil
	}
	return []manifest.Problem{{Severity: finding.Warning, Rule: finding.TooLargeToApply, Path: nameField, Message: fmt.Sprintf(
		"it has %d KiB, and a client-side apply is refused above %d KiB; add the sync option ServerSideApply=true", len(text)>>10, apivalidation.TotalAnnotationSizeLimitB>>10)}}
}
