package apply

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/merge"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/kubevet/kubevet/internal/manifest"
)

// ServerSide merges as the server's field manager does, for a manager that overrules all others. The error may quote any value.
func ServerSide(types managedfields.TypeConverter, live, last, next map[string]any) (map[string]any, error) {
	const manager, version = "deployer", "only"
	owners := fieldpath.ManagedFields{}
	if last != nil {
		applied, err := types.ObjectToTyped(&unstructured.Unstructured{Object: last})
		if err != nil {
			return nil, err
		}
		fields, err := applied.ToFieldSet()
		if err != nil {
			return nil, err
		}
		owners[manager] = fieldpath.NewVersionedSet(fields, version, true)
	}
	current, err := types.ObjectToTyped(&unstructured.Unstructured{Object: live}, typed.AllowDuplicates)
	if err != nil {
		return nil, err
	}
	config, err := types.ObjectToTyped(&unstructured.Unstructured{Object: next})
	if err != nil {
		return nil, err
	}
	updater := (&merge.UpdaterBuilder{Converter: oneVersion{}, ReturnInputOnNoop: true}).BuildUpdater()
	merged, _, err := updater.Apply(current, config, version, owners, manager, true)
	if err != nil {
		return nil, err
	}
	return manifest.Get[map[string]any](runtime.DeepCopyJSONValue(merged.AsValue().Unstructured())), nil
}

// oneVersion is the converter for objects that all have the same version.
type oneVersion struct{}

func (oneVersion) Convert(object *typed.TypedValue, _ fieldpath.APIVersion) (*typed.TypedValue, error) {
	return object, nil
}

func (oneVersion) IsMissingVersionError(error) bool { return false }
