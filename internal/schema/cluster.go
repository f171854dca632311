package schema

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubevet/kubevet/internal/manifest"
)

// clusterPage is small because one CRD can be a megabyte.
const clusterPage = "50"

// clusterDefinitions lists the CRDs of a live cluster. It finds the kubeconfig as kubectl does.
func clusterDefinitions(ctx context.Context, kubeconfig, contextName string) ([]*Definition, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: contextName}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.Timeout, config.QPS = 2*time.Minute, -1
	config.NegotiatedSerializer = serializer.NewCodecFactory(runtime.NewScheme()).WithoutConversion()
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	var definitions []*Definition
	for next := ""; ; {
		request := client.Get().AbsPath("/apis", crdAPIVersion, "customresourcedefinitions").Param("limit", clusterPage)
		if next != "" {
			request.Param("continue", next)
		}
		var page map[string]any
		data, err := request.DoRaw(ctx)
		if err == nil {
			err = utiljson.Unmarshal(data, &page)
		}
		if err == nil && page["kind"] != crdKind+"List" {
			err = fmt.Errorf("the answer is no %sList", crdKind)
		}
		if err != nil {
			return nil, fmt.Errorf("listing the cluster's CRDs, which needs the verb list on customresourcedefinitions: %w", err)
		}
		for _, item := range manifest.Get[[]any](page, "items") {
			listed := &manifest.Resource{APIVersion: crdAPIVersion, Kind: crdKind, Object: manifest.Get[map[string]any](item)}
			if definition := FromResource("the cluster", listed); definition != nil {
				definitions = append(definitions, definition)
			}
		}
		if next = manifest.Get[string](page, "metadata", "continue"); next == "" {
			return definitions, nil
		}
	}
}
