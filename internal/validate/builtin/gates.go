package builtin

import (
	"fmt"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/apiserver/pkg/util/feature"
	basecompatibility "k8s.io/component-base/compatibility"
	"k8s.io/klog/v2"
)

// emulate sets the libraries, CEL among them, as near to a release as they can come.
func emulate(release *version.Version) error {
	effective, gates := compatibility.DefaultComponentGlobalsRegistry.ComponentGlobalsOrRegister(
		basecompatibility.DefaultKubeComponent, compatibility.DefaultBuildEffectiveVersion(), feature.DefaultMutableFeatureGate)
	emulated := version.MajorMinor(1, min(release.Minor(), effective.BinaryVersion().Minor()))
	if gates.EmulationVersion().EqualTo(emulated) {
		return nil
	}
	klog.SetLogger(logr.Discard())
	effective.SetEmulationVersion(emulated)
	if err := gates.SetEmulationVersion(emulated); err != nil {
		return fmt.Errorf("emulating Kubernetes %s: %w", emulated, err)
	}
	return nil
}
