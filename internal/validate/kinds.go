package validate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/version"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/spelling"
	"github.com/kubevet/kubevet/internal/validate/builtin"
)

// identityProblems says why a resource's kind cannot be looked up, if it cannot.
func identityProblems(r *manifest.Resource, scope Scope) []manifest.Problem {
	var problems []manifest.Problem
	for _, name := range [...]string{"apiVersion", "kind"} {
		text, isText := r.Object[name].(string)
		isHidden := isPlaceholder(r, scope, text)
		if text != "" && !isHidden {
			continue
		}
		problem := manifest.Problem{Severity: finding.Error, Rule: finding.MissingField, Path: manifest.Keys(name), Message: fmt.Sprintf("missing required field %q", name)}
		switch {
		case isHidden:
			return []manifest.Problem{placeholderNotice(r, problem.Path)}
		case !isText && r.Object[name] != nil:
			problem.Rule, problem.Message = finding.WrongType, "must be a string"
		case !hasKey(r.Object, name):
			if typo, found := misspeltKey(r, name); found {
				problem = typo
			}
		}
		problems = append(problems, problem)
	}
	return problems
}

// misspeltKey finds the key at the top of a resource that was meant for one which it lacks.
func misspeltKey(r *manifest.Resource, meant string) (problem manifest.Problem, found bool) {
	for _, key := range slices.Sorted(maps.Keys(r.Object)) {
		if spelling.Closest(key, []string{meant}) != "" {
			return manifest.Problem{
				Severity: finding.Error, Rule: finding.UnknownField, Path: manifest.Keys(key), AtKey: true,
				Message:    fmt.Sprintf("unknown field %s; did you mean %q?", quote(key), meant),
				Correction: replacement(key, spelling.Certain(key, []string{meant}, func(string) bool { return true })),
			}, true
		}
	}
	return problem, false
}

// withoutSchema says why a kind has no schema and, if it may yet exist, checks its metadata.
func (v *Validator) withoutSchema(ctx context.Context, r *manifest.Resource, kind schema.Kind, scope Scope) (Verdict, error) {
	server, err := v.server()
	if err != nil {
		return Verdict{}, err
	}
	var problem manifest.Problem
	if slices.ContainsFunc(scope.CRDs, func(crd *schema.Definition) bool { return resembles(kind, crd.Group, crd.Kind) }) {
		problem = v.whyNoSchema(ctx, server, kind, scope.CRDs)
	} else {
		problem = v.noSchema.Get(kind, func() manifest.Problem { return v.whyNoSchema(ctx, server, kind, nil) })
	}
	if problem.Rule == finding.RemovedAPI && changesMeaning(r) {
		problem.Correction = manifest.Correction{}
	}
	var more []manifest.Problem
	if problem.Rule == finding.NoSchema {
		more, err = v.judgeMetadata(ctx, r, kind, scope)
	}
	return verdictOf(append([]manifest.Problem{problem}, more...), Unchecked), err
}

func (v *Validator) judgeMetadata(ctx context.Context, r *manifest.Resource, kind schema.Kind, scope Scope) ([]manifest.Problem, error) {
	if !hasKey(r.Object, "metadata") {
		if typo, found := misspeltKey(r, "metadata"); found {
			return []manifest.Problem{typo}, nil
		}
		if !scope.Literal {
			return nil, nil // nothing deploys it, so it may be some tool's settings
		}
	}
	return v.judge(ctx, r, schema.Unknown(kind), scope)
}

func (v *Validator) whyNoSchema(ctx context.Context, server *builtin.Server, kind schema.Kind, crds []*schema.Definition) manifest.Problem {
	pinned := "Kubernetes v" + v.catalog.Release().String()
	if release, isLater := server.Introduced(kind); isLater {
		return manifest.Problem{Severity: finding.Warning, Rule: finding.UnservedAPI, Path: manifest.Keys("apiVersion"), Message: fmt.Sprintf(
			"%s %s came with Kubernetes %s, so it was not checked; set kubernetes-version if your clusters are newer than %s", kind.APIVersion(), kind.Kind, release, pinned)}
	}
	known := v.catalog.Resembling(ctx, kind, crds, func(group, name string) bool { return resembles(kind, group, name) })
	// The nearest first: the same kind, the same group, the same version, the most stable version.
	slices.SortFunc(known, func(a, b schema.Kind) int {
		return cmp.Or(prefer(a.Kind, b.Kind, kind.Kind), prefer(a.Group, b.Group, kind.Group),
			cmp.Compare(spelling.Distance(a.Kind, kind.Kind), spelling.Distance(b.Kind, kind.Kind)),
			prefer(a.Version, b.Version, kind.Version), version.CompareKubeAwareVersionStrings(b.Version, a.Version), cmp.Compare(a.String(), b.String()))
	})
	isBuiltInGroup := kind.Group == "extensions" || v.catalog.IsBuiltInGroup(kind.Group)
	problem := manifest.Problem{Severity: finding.Error, Rule: finding.UnknownKind, Path: manifest.Keys("kind"), Correction: kindCorrection(kind, known)}
	switch {
	case len(known) > 0 && known[0].Kind == kind.Kind:
		problem.Path = manifest.Keys("apiVersion")
		problem.Message = fmt.Sprintf("%s is not served as %s; use %s", kind.Kind, quote(kind.APIVersion()), known[0].APIVersion())
		if isPrerelease := strings.Contains(kind.Version, "alpha") || strings.Contains(kind.Version, "beta"); isPrerelease && (isBuiltInGroup || known[0].Group == kind.Group) {
			problem.Rule = finding.RemovedAPI
		}
	case len(known) > 0:
		problem.Message = fmt.Sprintf("unknown kind %s; did you mean %q?", quote(kind.Kind), known[0].Kind)
		if known[0].APIVersion() != kind.APIVersion() {
			problem.Message += " It is served as " + known[0].APIVersion()
		}
	case isBuiltInGroup && kind.Kind == "PodSecurityPolicy":
		problem.Rule, problem.Message = finding.RemovedAPI, "PodSecurityPolicy was removed in Kubernetes v1.25; label namespaces for Pod Security admission instead"
	case isBuiltInGroup:
		problem.Message = fmt.Sprintf("%s cannot create a kind %s in %s", pinned, quote(kind.Kind), kind.APIVersion())
	case kind.Group == schema.GatewayGroup && !isExperimentalGateway(kind.Kind):
		problem.Message = fmt.Sprintf("the pinned Gateway API has no kind %s", quote(kind.Kind))
	default:
		problem.Rule, problem.Path = finding.NoSchema, manifest.Keys("apiVersion")
		problem.Message = fmt.Sprintf("no schema for %s of %s, so only metadata was checked; add its CRDs to the repository or as a source, "+
			"commit the output of `kubevet schemas --from-cluster --out schemas`, or set a schema-location", quote(kind.Kind), kind.Group)
		if !v.options.RequireSchemas {
			problem.Severity = finding.Notice
		}
	}
	return problem
}

// prefer orders the one that is wanted first.
func prefer(a, b, wanted string) int {
	switch {
	case a == b:
		return 0
	case a == wanted:
		return -1
	case b == wanted:
		return 1
	}
	return 0
}

func isExperimentalGateway(kind string) bool {
	return slices.Contains([]string{"TCPRoute", "UDPRoute", "TLSRoute", "GRPCRoute", "BackendTLSPolicy", "BackendLBPolicy", "ListenerSet"}, kind)
}

// resembles reports whether a kind with no schema can be taken for a typo of a known one.
// Projects share groups and reuse names, so for a custom kind only one of the two may differ, and only a little.
func resembles(missed schema.Kind, group, name string) bool {
	known := schema.Kind{Group: group, Kind: name}
	switch {
	case missed.Group == group && isKubernetesGroup(known):
		return spelling.Closest(missed.Kind, []string{name}) != "" && !isExperimentalGateway(missed.Kind) || missed.Kind == name
	case missed.Group == group:
		return isMisspelling(missed.Kind, name)
	case missed.Kind != name:
		return isKubernetesGroup(missed) && !missed.CanBeCustom() && !known.CanBeCustom() && isMisspelling(missed.Kind, name)
	case !missed.CanBeCustom():
		// No CRD can serve it, though a tool may read it.
		return isKubernetesGroup(missed) || strings.HasPrefix(group, missed.Group) || spelling.Distance(missed.Group, group) <= 2
	}
	return spelling.Distance(missed.Group, group) <= 1 || isKubernetesGroup(missed) && isKubernetesGroup(known) && strings.Contains(missed.Group+" "+group, "networking.k8s.io")
}

// isKubernetesGroup reports whether the Kubernetes project alone names the kinds of a group.
func isKubernetesGroup(kind schema.Kind) bool {
	return slices.Contains([]string{"", "core", "apps", "batch", "autoscaling", "policy", "extensions"}, kind.Group) ||
		strings.HasSuffix(kind.Group, ".k8s.io") && kind.Group != "autoscaling.k8s.io" && kind.Group != "snapshot.storage.k8s.io"
}

// isMisspelling tells a typo from a sibling: IngressRouteUDP is no typo of IngressRouteTCP, nor VLCluster of VMCluster.
func isMisspelling(written, name string) bool {
	capitals := func(text string) string {
		return strings.Map(func(letter rune) rune {
			if unicode.IsLower(letter) {
				return -1
			}
			return letter
		}, text)
	}
	switch distance := spelling.Distance(written, name); {
	case distance == 0:
		return true
	case capitals(written) == capitals(name):
		return distance == 1 || distance == 2 && len(name) >= 10
	default:
		return distance == 1 && len(written) != len(name) && !unicode.IsDigit(rune(written[len(written)-1]))
	}
}

// servedInstead names a version of a built-in kind that clusters do serve.
func (v *Validator) servedInstead(kind schema.Kind) (hint string, correction manifest.Correction) {
	builtIn, _ := v.catalog.BuiltInKinds() // the kind was found among them
	for _, other := range builtIn {
		if other.Group == kind.Group && other.Kind == kind.Kind && v.catalog.ServedByDefault(other) {
			return "; use " + other.APIVersion(), replacement(kind.APIVersion(), other.APIVersion())
		}
	}
	return "", correction
}
