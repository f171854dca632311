package schema

import (
	"context"
	"fmt"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/pager"

	"github.com/kubevet/kubevet/internal/manifest"
)

// clusterPage is small because one CRD can be a megabyte.
const clusterPage = 50

// clusterDefinitions lists the CRDs of a live cluster. It finds the kubeconfig as kubectl does.
func clusterDefinitions(ctx context.Context, kubeconfig, contextName string) ([]*Definition, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: contextName}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.Timeout, config.QPS = 2*time.Minute, -1
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	crds := client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	pages := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		return crds.List(ctx, page)
	})
	var definitions []*Definition
	err = pages.EachListItem(ctx, metav1.ListOptions{Limit: clusterPage}, func(item runtime.Object) error {
		if definition := FromResource("the cluster", manifest.NewResource(item.(*unstructured.Unstructured).Object)); definition != nil {
			definitions = append(definitions, definition)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing the cluster's CRDs, which needs the verb list on customresourcedefinitions: %w", err)
	}
	return definitions, nil
}
