package builtin

import (
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/apiserver/pkg/util/feature"
	basecompatibility "k8s.io/component-base/compatibility"
	"k8s.io/klog/v2"
)

// process guards the feature gates, of which a process has one set. minor is the release that they are set for.
var process struct {
	sync.RWMutex
	minor uint
}

// hold sets the libraries for a release until done is called. Callers with the same release
// run at once, and others wait. The caller must not call it again before done.
func hold(release *version.Version) (done func(), err error) {
	process.RLock()
	if process.minor != 0 && process.minor == release.Minor() {
		return process.RUnlock, nil
	}
	process.RUnlock()
	process.Lock()
	process.minor = 0
	if err = emulate(release); err == nil {
		process.minor = release.Minor()
	}
	return process.Unlock, err
}

func (s *Server) hold() (done func()) {
	done, _ = hold(s.release) // New has done the same
	return done
}

// silenceLogs runs once, as the logger cannot be set while others log.
var silenceLogs = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// emulate sets the libraries, CEL among them, as near to a release as they can come.
func emulate(release *version.Version) error {
	effective, gates := compatibility.DefaultComponentGlobalsRegistry.ComponentGlobalsOrRegister(
		basecompatibility.DefaultKubeComponent, compatibility.DefaultBuildEffectiveVersion(), feature.DefaultMutableFeatureGate)
	emulated := version.MajorMinor(1, min(release.Minor(), effective.BinaryVersion().Minor()))
	silenceLogs()
	effective.SetEmulationVersion(emulated)
	if err := gates.SetEmulationVersion(emulated); err != nil {
		return fmt.Errorf("emulating Kubernetes %s: %w", emulated, err)
	}
	return nil
}
