// Package builtin runs kube-apiserver's own code on a built-in resource:
// decoding, defaulting, conversion, and the kind's create or update strategy.
//
// Feature gates belong to the process, so Servers of different versions take
// turns. A Server is safe for concurrent use.
package builtin

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // as in kube-apiserver: a CronJob's time zone must not depend on the machine

	apiextensionsinstall "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/install"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/endpoints/deprecation"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/names"
	apiregistrationinstall "k8s.io/kube-aggregator/pkg/apis/apiregistration/install"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/capabilities"

	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/schema"
)

// Server stands for a kube-apiserver of one version.
type Server struct {
	release    *version.Version
	strategies map[string]rest.RESTCreateUpdateStrategy
	// extensions holds CRDs and APIServices, which are served by servers of their own.
	extensions *runtime.Scheme
	services   func() (*services, error)
	kinds      parallel.Memo[schema.Kind, *Kind]
}

// New returns the server of a release.
func New(release *version.Version) (*Server, error) {
	done, err := hold(release)
	defer done()
	if err != nil {
		return nil, err
	}
	// Whether privileged pods are allowed is a flag of the cluster, and nearly always set.
	capabilities.Setup(true, 0)
	extensions := runtime.NewScheme()
	apiextensionsinstall.Install(extensions)
	apiregistrationinstall.Install(extensions)
	return &Server{release: release, strategies: strategies(extensions), extensions: extensions, services: sync.OnceValues(newServices)}, nil
}

// Kind is the server's handler for one version of one kind.
type Kind struct {
	// Deprecation is the server's warning about the version, if any.
	Deprecation string

	server   *Server
	gvk      runtimeschema.GroupVersionKind
	scheme   *runtime.Scheme
	strategy rest.RESTCreateUpdateStrategy
	request  *request.RequestInfo
	// validSpecs says of each spec whether the first admission policy that had it was valid.
	validSpecs parallel.Memo[string, bool]
}

// Kind returns nil for a kind that has no strategy, or a version that the library lacks.
func (s *Server) Kind(kind schema.Kind) *Kind {
	return s.kinds.Get(kind, func() *Kind {
		gvk, scheme := runtimeschema.GroupVersionKind(kind), legacyscheme.Scheme
		if s.extensions.Recognizes(gvk) {
			scheme = s.extensions
		}
		object, err := scheme.New(gvk)
		strategy := s.strategies[kind.Group+"/"+kind.Kind]
		if err != nil || strategy == nil {
			return nil
		}
		handler := &Kind{server: s, gvk: gvk, scheme: scheme, strategy: strategy,
			request: &request.RequestInfo{IsResourceRequest: true, APIGroup: kind.Group, APIVersion: kind.Version}}
		if object.GetObjectKind().SetGroupVersionKind(gvk); deprecation.IsDeprecated(object, 1, int(s.release.Minor())) {
			handler.Deprecation = deprecation.WarningMessage(object)
		}
		return handler
	})
}

// Introduced returns the release that brought a kind, if that is later than the server's.
func (s *Server) Introduced(kind schema.Kind) (release string, isLater bool) {
	object, _ := legacyscheme.Scheme.New(runtimeschema.GroupVersionKind(kind))
	if dated, isDated := object.(interface{ APILifecycleIntroduced() (int, int) }); isDated {
		_, minor := dated.APILifecycleIntroduced()
		return "v1." + strconv.Itoa(minor), minor > int(s.release.Minor())
	}
	return "", false
}

// Create returns what the server would refuse in an object and, if nothing, what it would warn of.
// The object's values must have the right types. namespace is for one that names none.
func (k *Kind) Create(ctx context.Context, object map[string]any, namespace string) (refusals field.ErrorList, warnings []string) {
	defer k.server.hold()()
	if k.gvk.Kind == "CustomResourceDefinition" {
		if short, isShorter := withoutRepeats(object); isShorter {
			if refusals, warnings = k.create(ctx, short, namespace); len(refusals)+len(warnings) == 0 {
				return nil, nil
			}
		}
	}
	return k.create(ctx, object, namespace)
}

func (k *Kind) create(ctx context.Context, object map[string]any, namespace string) (refusals field.ErrorList, warnings []string) {
	ctx, internal, refusals := k.decode(ctx, object, namespace)
	if refusals != nil {
		return refusals, nil
	}
	if warnings, refusals = k.prepare(ctx, internal); refusals != nil {
		return refusals, nil
	}
	if refusals = k.validate(ctx, internal, object["spec"]); len(refusals) > 0 {
		return refusals, nil
	}
	return nil, append(warnings, k.warningsOnCreate(ctx, internal)...)
}

// validate compiles the expressions of a repeated admission policy once. That takes
// milliseconds, and doing it each time adds 12% to a check of 50,000 real manifests.
func (k *Kind) validate(ctx context.Context, internal runtime.Object, spec any) field.ErrorList {
	metadata, _ := meta.Accessor(internal) // decode has read it
	// A name under k8s.io may be reserved, which only the strategy knows.
	if strings.HasSuffix(k.gvk.Kind, "AdmissionPolicy") && !strings.HasSuffix(metadata.GetName(), ".k8s.io") {
		text, _ := json.Marshal(spec) // it was read from JSON or YAML
		if k.validSpecs.Get(string(text), func() bool { return len(rest.ValidateCreate(ctx, internal, k.strategy)) == 0 }) {
			return validation.ValidateObjectMetaAccessor(metadata, false, validation.NameIsDNSSubdomain, field.NewPath("metadata"))
		}
	}
	return rest.ValidateCreate(ctx, internal, k.strategy)
}

// decode does the work of the request's handler, up to the point where it calls the registry.
func (k *Kind) decode(ctx context.Context, object map[string]any, namespace string) (context.Context, runtime.Object, field.ErrorList) {
	versioned, _ := k.scheme.New(k.gvk) // Server.Kind has made one
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, versioned); err != nil {
		return nil, nil, refusalOf(err)
	}
	k.scheme.Default(versioned)
	internal, err := k.scheme.UnsafeConvertToVersion(versioned, runtime.InternalGroupVersioner)
	if err != nil {
		return nil, nil, refusalOf(err)
	}
	metadata, err := meta.Accessor(internal)
	if err != nil {
		return nil, nil, refusalOf(err)
	}
	Assign(metadata, k.strategy.NamespaceScoped(), namespace)
	return request.WithRequestInfo(request.WithNamespace(ctx, metadata.GetNamespace()), k.request), internal, nil
}

func (k *Kind) prepare(ctx context.Context, internal runtime.Object) (warnings []string, refusals field.ErrorList) {
	if warnings, refusals = k.server.beginService(ctx, internal, nil); refusals == nil {
		k.prepareForCreate(ctx, internal)
	}
	return warnings, refusals
}

// Assign fills the metadata that a server assigns, with the same values every time.
func Assign(metadata metav1.Object, isNamespaced bool, namespace string) {
	rest.WipeObjectMetaSystemFields(metadata)
	metadata.SetUID("00000000-0000-4000-8000-000000000000")
	metadata.SetCreationTimestamp(metav1.NewTime(time.Unix(1, 0)))
	metadata.SetManagedFields(nil)
	if prefix := metadata.GetGenerateName(); prefix != "" && metadata.GetName() == "" {
		metadata.SetName(prefix[:min(len(prefix), names.MaxGeneratedNameLength)] + "xxxxx")
	}
	switch {
	case !isNamespaced:
		metadata.SetNamespace("")
	case metadata.GetNamespace() == "":
		metadata.SetNamespace(namespace)
	}
}

// refusalOf turns an error that names no field, or several, into refusals.
func refusalOf(err error) field.ErrorList {
	var refusals field.ErrorList
	if status, hasCauses := err.(interface{ Status() metav1.Status }); hasCauses && status.Status().Details != nil {
		for _, cause := range status.Status().Details.Causes {
			refusals = append(refusals, &field.Error{Type: field.ErrorTypeInvalid, Field: cause.Field, BadValue: field.OmitValueType{}, Detail: cause.Message})
		}
	}
	if refusals == nil {
		refusals = field.ErrorList{{Type: field.ErrorTypeInvalid, BadValue: field.OmitValueType{}, Detail: err.Error()}}
	}
	return refusals
}
