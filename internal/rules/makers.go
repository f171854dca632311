package rules

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
)

// secretMakers gives the kinds that are sure to make a Secret, and the field that names it if their own name does not.
var secretMakers = []struct {
	cluster.Query
	field []string
}{
	{cluster.Query{Group: "external-secrets.io", Kind: "ExternalSecret"}, []string{"spec", "target", "name"}},
	{cluster.Query{Group: "bitnami.com", Kind: "SealedSecret"}, []string{"spec", "template", "metadata", "name"}},
	{cluster.Query{Group: "cert-manager.io", Kind: "Certificate"}, []string{"spec", "secretName"}},
}

// secretMadeBy returns the name of the Secret that an object is sure to make, or "".
func secretMadeBy(o *deploy.Object) string {
	for _, maker := range secretMakers {
		if o.Is(maker.Group, maker.Kind) {
			return cmp.Or(manifest.Get[string](o.Object, maker.field...), o.Name)
		}
	}
	return ""
}

// lostMaker returns what made a Secret before the change, if it is gone or makes another now.
func (s *Subject) lostMaker(secret cluster.Query) *deploy.Object {
	before := s.Before()
	if before == nil || len(s.anyOther(secret)) > 0 {
		return nil
	}
	for _, maker := range secretMakers {
		q := maker.Query
		if q.Namespace = secret.Namespace; q.Namespace == "" {
			q.Home = before.Deployment.Home()
		}
		for _, was := range s.Change.Base.Find(before.Deployment, cluster.Certain, q) {
			if q.Name = was.Name; secretMadeBy(was) == secret.Name && (len(s.named(q)) > 0 || s.lost(q) != nil) {
				return was
			}
		}
	}
	return nil
}

var (
	// makerKind matches the custom kinds by which operators are asked for Secrets and ConfigMaps.
	makerKind = regexp.MustCompile(`Secret|Password|Bundle|Credential|Token`)
	// makerAnnotation matches the annotations by which built-in kinds ask for the same, or for copies in other namespaces.
	makerAnnotation = regexp.MustCompile(`cert-manager\.io/.*issuer|tls-acme|secret-name|replicate-to|reflection-auto-enabled|kubed\.appscode\.com/sync`)
)

// mayBeMade reports whether a controller may make an object or add to it, at the request of something that names it.
// Any custom resource that the change adds can be such a request, and its operator may append to the name.
func (s *Subject) mayBeMade(q cluster.Query) bool {
	return slices.ContainsFunc(s.anyOther(cluster.Query{}), func(o *deploy.Object) bool {
		isLocal := q.Namespace == "" || o.Destination() == "" || o.Destination() == q.Namespace
		if made := secretMadeBy(o); made != "" {
			return isLocal && q.Kind == "Secret" && made == q.Name
		}
		if !isCustom(o) {
			asks := slices.ContainsFunc(slices.Collect(maps.Keys(manifest.Get[map[string]any](o.Object, "metadata", "annotations"))), makerAnnotation.MatchString)
			return asks && (q.Kind == "Secret" || q.Kind == "ConfigMap") && (isLocal || o.Kind == q.Kind) && holdsText(o.Object, q.Name)
		}
		if makerKind.MatchString(o.Kind) && (q.Kind == "Secret" || q.Kind == "ConfigMap") && holdsText(o.Object, q.Name) {
			return isLocal || o.Namespace == "" // it may be one for the whole cluster
		}
		return isLocal && s.Change != nil && s.Change.Base != nil && (strings.HasPrefix(q.Name, o.Name+"-") || holdsText(o.Object, q.Name)) &&
			len(s.Change.Base.Find(s.Deployment, cluster.Possible, cluster.Query{Group: o.Group(), Kind: o.Kind, Namespace: o.Destination(), Name: o.Name})) == 0
	})
}

func holdsText(value any, text string) bool {
	inside := slices.AppendSeq(slices.Clip(manifest.Get[[]any](value)), maps.Values(manifest.Get[map[string]any](value)))
	return value == text || slices.ContainsFunc(inside, func(item any) bool { return holdsText(item, text) })
}

// isCustom leaves out Kubernetes' own extensions, such as the Gateway API.
func isCustom(o *deploy.Object) bool {
	return strings.Contains(o.Group(), ".") && !strings.HasSuffix(o.Group(), ".k8s.io")
}
