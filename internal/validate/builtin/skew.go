package builtin

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// lastLenientMinor is the newest release known to lack the checks that IsFromLaterRelease lists.
const lastLenientMinor = 33

// IsFromLaterRelease reports whether a refusal comes from a check that the library
// has gained, behind no feature gate, since the server's release. That server would
// store the object, though its controller could do nothing with it.
func (k *Kind) IsFromLaterRelease(refusal *field.Error) bool {
	if k.server.release.Minor() > lastLenientMinor {
		return false
	}
	switch k.gvk.Kind {
	case "StatefulSet":
		if name, inPod := strings.CutPrefix(refusal.Field, "spec.template.spec"); inPod {
			return name != ".restartPolicy" && name != ".activeDeadlineSeconds"
		}
		return strings.HasPrefix(refusal.Field, "spec.volumeClaimTemplates")
	case "HorizontalPodAutoscaler":
		return strings.HasSuffix(refusal.Field, ".apiVersion")
	}
	return false
}
