package argocd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	kjson "sigs.k8s.io/json"

	"github.com/kubevet/kubevet/internal/recipe"
)

// Argo CD's own packages cannot be linked, so these types describe its API. It merges and patches
// typed values, and the same libraries give its results only when pointers and empty fields agree.

type applicationObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     applicationSpec   `json:"spec"`
}

type applicationSpec struct {
	Project     string       `json:"project"`
	Source      *sourceSpec  `json:"source,omitempty"`
	Sources     []sourceSpec `json:"sources,omitempty"`
	Destination struct {
		Server    string `json:"server,omitempty"`
		Name      string `json:"name,omitempty"`
		Namespace string `json:"namespace,omitempty"`
	} `json:"destination"`
	SourceHydrator *struct {
		DrySource  sourceSpec        `json:"drySource"`
		SyncSource map[string]string `json:"syncSource,omitempty"`
		HydrateTo  map[string]string `json:"hydrateTo,omitempty"`
	} `json:"sourceHydrator,omitempty"`
	SyncPolicy           *syncPolicySpec `json:"syncPolicy,omitempty"`
	IgnoreDifferences    []fields        `json:"ignoreDifferences,omitempty"`
	Info                 []variable      `json:"info,omitempty"`
	RevisionHistoryLimit *int64          `json:"revisionHistoryLimit,omitempty"`
}

type syncPolicySpec struct {
	Automated *struct {
		Enabled    *bool `json:"enabled,omitempty"`
		Prune      bool  `json:"prune,omitempty"`
		SelfHeal   bool  `json:"selfHeal,omitempty"`
		AllowEmpty bool  `json:"allowEmpty,omitempty"`
	} `json:"automated,omitempty"`
	SyncOptions []string `json:"syncOptions,omitempty"`
	Retry       *struct {
		Limit   int64 `json:"limit,omitempty"`
		Refresh bool  `json:"refresh,omitempty"`
		Backoff *struct {
			Duration    string `json:"duration,omitempty"`
			MaxDuration string `json:"maxDuration,omitempty"`
			Factor      *int64 `json:"factor,omitempty"`
		} `json:"backoff,omitempty"`
	} `json:"retry,omitempty"`
	ManagedNamespaceMetadata *struct {
		Labels      map[string]string `json:"labels,omitempty"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"managedNamespaceMetadata,omitempty"`
}

type sourceSpec struct {
	RepoURL        string            `json:"repoURL"`
	TargetRevision string            `json:"targetRevision,omitempty"`
	Path           string            `json:"path,omitempty"`
	Chart          string            `json:"chart,omitempty"`
	Ref            string            `json:"ref,omitempty"`
	Name           string            `json:"name,omitempty"`
	Helm           *helmOptions      `json:"helm,omitempty"`
	Kustomize      *kustomizeOptions `json:"kustomize,omitempty"`
	Directory      *directoryOptions `json:"directory,omitempty"`
	Plugin         *pluginOptions    `json:"plugin,omitempty"`
}

type helmOptions struct {
	Version                 string                `json:"version,omitempty"`
	ReleaseName             string                `json:"releaseName,omitempty"`
	Namespace               string                `json:"namespace,omitempty"`
	ValueFiles              []string              `json:"valueFiles,omitempty"`
	IgnoreMissingValueFiles bool                  `json:"ignoreMissingValueFiles,omitempty"`
	Values                  string                `json:"values,omitempty"`
	ValuesObject            *runtime.RawExtension `json:"valuesObject,omitempty"`
	Parameters              []struct {
		Name        string `json:"name,omitempty"`
		Value       string `json:"value,omitempty"`
		ForceString bool   `json:"forceString,omitempty"`
	} `json:"parameters,omitempty"`
	FileParameters []struct {
		Name string `json:"name,omitempty"`
		Path string `json:"path,omitempty"`
	} `json:"fileParameters,omitempty"`
	PassCredentials      bool     `json:"passCredentials,omitempty"`
	SkipCRDs             bool     `json:"skipCrds,omitempty"`
	SkipTests            bool     `json:"skipTests,omitempty"`
	SkipSchemaValidation bool     `json:"skipSchemaValidation,omitempty"`
	KubeVersion          string   `json:"kubeVersion,omitempty"`
	APIVersions          []string `json:"apiVersions,omitempty"`
}

type kustomizeOptions struct {
	Version    string   `json:"version,omitempty"`
	NamePrefix string   `json:"namePrefix,omitempty"`
	NameSuffix string   `json:"nameSuffix,omitempty"`
	Namespace  string   `json:"namespace,omitempty"`
	Images     []string `json:"images,omitempty"`
	Replicas   []struct {
		Name  string             `json:"name"`
		Count intstr.IntOrString `json:"count"`
	} `json:"replicas,omitempty"`
	CommonLabels              map[string]string `json:"commonLabels,omitempty"`
	ForceCommonLabels         bool              `json:"forceCommonLabels,omitempty"`
	LabelWithoutSelector      bool              `json:"labelWithoutSelector,omitempty"`
	LabelIncludeTemplates     bool              `json:"labelIncludeTemplates,omitempty"`
	CommonAnnotations         map[string]string `json:"commonAnnotations,omitempty"`
	ForceCommonAnnotations    bool              `json:"forceCommonAnnotations,omitempty"`
	CommonAnnotationsEnvsubst bool              `json:"commonAnnotationsEnvsubst,omitempty"`
	Patches                   []recipe.Patch    `json:"patches,omitempty"`
	Components                []string          `json:"components,omitempty"`
	IgnoreMissingComponents   bool              `json:"ignoreMissingComponents,omitempty"`
	KubeVersion               string            `json:"kubeVersion,omitempty"`
	APIVersions               []string          `json:"apiVersions,omitempty"`
}

type directoryOptions struct {
	Recurse bool   `json:"recurse,omitempty"`
	Include string `json:"include,omitempty"`
	Exclude string `json:"exclude,omitempty"`
	Jsonnet struct {
		ExtVars []recipe.JsonnetVariable `json:"extVars,omitempty"`
		TLAs    []recipe.JsonnetVariable `json:"tlas,omitempty"`
		Libs    []string                 `json:"libs,omitempty"`
	} `json:"jsonnet,omitzero"`
}

type pluginOptions struct {
	Name       string     `json:"name,omitempty"`
	Env        []variable `json:"env,omitempty"`
	Parameters []fields   `json:"parameters,omitempty"`
}

type variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// typed reads part of a resource as the API server stores it. A field of the wrong type stays empty, and validation reports it.
func typed[T any](object fields) (value T) {
	_ = kjson.UnmarshalCaseSensitivePreserveInts(asJSON(object), &value)
	return value
}

// untyped is the reverse of typed.
func untyped[T any](value T) (object fields) {
	_ = kjson.UnmarshalCaseSensitivePreserveInts(asJSON(value), &object) // it was just encoded
	return object
}

func asJSON[T any](value T) []byte {
	data, _ := json.Marshal(value) // it came from JSON or YAML
	return data
}

// decodeOnto reads text that no API server has seen, as Argo CD does: keys match in any case, and a wrong type is an error.
func decodeOnto[T any](value *T, data []byte) error {
	err := json.Unmarshal(data, value)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		found, _, _ := strings.Cut(mismatch.Value, " ") // a number's digits may follow
		return fmt.Errorf("%s has the wrong type (%s)", cmp.Or(mismatch.Field, "it"), found)
	}
	return err
}
