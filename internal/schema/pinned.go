package schema

import (
	"context"
	_ "embed" // for the digest
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubevet/kubevet/internal/fetch"
)

// The versions that are pinned unless the settings say otherwise.
const (
	DefaultKubernetesVersion = "v1.33.7"
	DefaultArgoCDVersion     = "v3.3.2"
	DefaultGatewayAPIVersion = "v1.5.1"
	DefaultFluxVersion       = "v2.9.0"
)

const (
	argoGroup = "argoproj.io"
	fluxGroup = "source.toolkit.fluxcd.io"
	// GatewayGroup is the group of the Gateway API.
	GatewayGroup = "gateway.networking.k8s.io"
)

// embeddedDigest describes the default Kubernetes version. The command in gen writes it.
//
//go:embed kubernetes.json
var embeddedDigest []byte

func (s *sources) kubernetesRequest() fetch.Request {
	return fetch.Request{
		Name: "Kubernetes " + s.options.KubernetesVersion,
		URL:  "https://raw.githubusercontent.com/kubernetes/kubernetes/refs/tags/" + s.options.KubernetesVersion + "/api/openapi-spec/swagger.json",
	}
}

func (s *sources) loadKubernetes(ctx context.Context) (*api, error) {
	request := s.kubernetesRequest()
	// Patch releases do not change the API.
	if !s.options.Fetcher.HasProxy() && s.release.Minor() == version.MustParseGeneric(DefaultKubernetesVersion).Minor() {
		return decodeDigest(embeddedDigest, request.Name, BuiltIn)
	}
	return fetchAs(ctx, s.options.Fetcher, request, func(data []byte) (*api, error) {
		kubernetes, err := s.loadOpenAPI(data, request.Name, BuiltIn, false)
		if err == nil && len(kubernetes.kinds) == 0 {
			err = fmt.Errorf("it describes no kind of %s", request.Name)
		}
		return kubernetes, err
	})
}

// fetchAs downloads and parses. Parsing is also the test that the content passes before it is cached.
func fetchAs[T any](ctx context.Context, fetcher *fetch.Client, request fetch.Request, parse func([]byte) (T, error)) (T, error) {
	var parsed T
	wasParsed := false
	request.Verify = func(data []byte) (err error) {
		parsed, err = parse(data)
		wasParsed = err == nil
		return err
	}
	data, err := fetcher.Get(ctx, request)
	if err != nil || wasParsed {
		return parsed, err
	}
	return parse(data)
}

// ServedByDefault reports whether clusters serve a built-in kind without being told to.
func (c *Catalog) ServedByDefault(kind Kind) bool {
	if strings.Contains(kind.Version, "beta") {
		// The betas that were on before new ones came to be off.
		return c.release.Minor() < 26 || kind.Group == "flowcontrol.apiserver.k8s.io" || kind.Kind == "CSIStorageCapacity"
	}
	return !strings.Contains(kind.Version, "alpha")
}

// bundle is a pinned file of CRDs.
type bundle struct {
	group string
	// kinds is what it serves, as far as that is known without downloading it.
	kinds       []Kind
	definitions func() ([]*Definition, error)
}

func (s *sources) pin(ctx context.Context, group string, kinds []Kind, request fetch.Request) *bundle {
	return &bundle{group, kinds, sync.OnceValues(func() ([]*Definition, error) {
		return fetchAs(ctx, s.options.Fetcher, request, func(data []byte) ([]*Definition, error) {
			definitions := IndexFile(request.Name, data)
			if !slices.ContainsFunc(definitions, func(d *Definition) bool { return d.Group == group }) {
				return nil, fmt.Errorf("it holds no CRD of %s", group)
			}
			return definitions, nil
		})
	})}
}

func (s *sources) fluxBundle(ctx context.Context) *bundle {
	return s.pin(ctx, fluxGroup, nil, fetch.Request{
		Name: "Flux " + s.options.FluxVersion,
		URL:  "https://github.com/fluxcd/flux2/releases/download/" + s.options.FluxVersion + "/install.yaml",
	})
}

func (s *sources) pinnedBundles(ctx context.Context) []*bundle {
	argo, gateway := s.options.ArgoCDVersion, s.options.GatewayAPIVersion
	return []*bundle{
		s.pin(ctx, argoGroup, kindsOf(argoGroup, "v1alpha1", "Application", "ApplicationSet", "AppProject"), fetch.Request{
			Name: "Argo CD " + argo,
			URL:  "https://raw.githubusercontent.com/argoproj/argo-cd/refs/tags/" + argo + "/manifests/ha/install.yaml",
		}),
		s.pin(ctx, GatewayGroup, gatewayKinds(gateway), fetch.Request{
			Name: "Gateway API " + gateway,
			URL:  "https://github.com/kubernetes-sigs/gateway-api/releases/download/" + gateway + "/standard-install.yaml",
		}),
	}
}

// mayDefine spares a download for the other projects that share argoproj.io.
func (b *bundle) mayDefine(kind Kind) bool {
	if b.group == fluxGroup {
		return strings.HasSuffix(kind.Group, ".toolkit.fluxcd.io") || kind.Group == "source.extensions.fluxcd.io"
	}
	return kind.Group == b.group && (b.group == GatewayGroup || slices.ContainsFunc(b.kinds, func(k Kind) bool { return k.Kind == kind.Kind }))
}

// gatewayKinds lists what a release of the standard channel serves.
func gatewayKinds(release string) []Kind {
	kinds := kindsOf(GatewayGroup, "v1beta1", "Gateway", "GatewayClass", "HTTPRoute", "ReferenceGrant")
	parsed, err := version.ParseGeneric(release)
	for minor, added := range map[uint][]string{
		0: {"Gateway", "GatewayClass", "HTTPRoute"},
		1: {"GRPCRoute"},
		4: {"BackendTLSPolicy"},
		5: {"ListenerSet", "ReferenceGrant", "TLSRoute"},
	} {
		if err == nil && parsed.AtLeast(version.MajorMinor(1, minor)) {
			kinds = append(kinds, kindsOf(GatewayGroup, "v1", added...)...)
		}
	}
	return kinds
}

func kindsOf(group, apiVersion string, names ...string) []Kind {
	kinds := make([]Kind, len(names))
	for i, name := range names {
		kinds[i] = Kind{group, apiVersion, name}
	}
	return kinds
}
