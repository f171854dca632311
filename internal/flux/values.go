package flux

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/chartutil"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
)

// valuesClient serves each entry of valuesFrom as a ConfigMap that is named by its index. Flux asks it for nothing else.
type valuesClient struct {
	client.Client
	from []recipe.ValuesFrom
}

func (c valuesClient) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	i, err := strconv.Atoi(key.Name)
	into.(*corev1.ConfigMap).Data = map[string]string{c.from[i].Key: c.from[i].Inline}
	return err
}

// mergedValues returns the values that helm-controller hands to Helm.
func mergedValues(release recipe.Release) (map[string]any, error) {
	var refs []meta.ValuesReference
	for i, from := range release.From {
		if documents := manifest.Parse([]byte(from.Inline)); from.TargetPath == "" && len(documents) > 0 && documents[0].Broken != nil {
			return nil, failure(from.Name, "the key %s of %s %s is not valid YAML, at its line %d", from.Key, from.Kind, from.Name, documents[0].Broken.Line)
		}
		refs = append(refs, meta.ValuesReference{Kind: "ConfigMap", Name: strconv.Itoa(i), ValuesKey: from.Key, TargetPath: from.TargetPath, Literal: from.Literal})
	}
	var inline map[string]any
	_ = json.Unmarshal(release.Values, &inline) // it is a map, or empty
	values, err := chartutil.ChartValuesFromReferences(context.Background(), logr.Discard(), valuesClient{from: release.From}, "", inline, refs...)
	if bad, isBad := errors.AsType[*chartutil.ErrValuesReference](err); isBad { // its text may hold the value
		i, _ := strconv.Atoi(bad.Name.Name)
		from := release.From[i]
		if from.TargetPath != "" {
			return nil, failure(from.Name, "Helm cannot set %s to the key %s of %s %s, which it reads as with --set; literal: true takes it as it stands", from.TargetPath, from.Key, from.Kind, from.Name)
		}
		return nil, failure(from.Name, "the key %s of %s %s must hold a YAML map", from.Key, from.Kind, from.Name)
	}
	return values, err
}

// SecretValues returns the texts that a render takes from Secrets.
func SecretValues(build *recipe.Flux) (texts []string) {
	if build == nil {
		return nil
	}
	var add func(value any)
	add = func(value any) {
		switch value := value.(type) {
		case map[string]any:
			add(slices.Collect(maps.Values(value)))
		case []any:
			for _, item := range value {
				add(item)
			}
		default:
			texts = append(texts, fmt.Sprint(value))
		}
	}
	for _, from := range build.Release.From {
		if from.Kind == "Secret" && !from.IsUnknown {
			add(from.Inline)
			for _, document := range manifest.Parse([]byte(from.Inline)) {
				add(document.Value)
			}
		}
	}
	if build.PostBuild != nil {
		for _, from := range build.PostBuild.From {
			if from.Kind == "Secret" {
				texts = slices.AppendSeq(texts, maps.Values(from.Data))
			}
		}
	}
	return texts
}
