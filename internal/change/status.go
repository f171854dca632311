package change

import (
	"slices"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
)

// Fault is a finding as one deployment has it.
type Fault struct {
	*finding.Finding
	// Deployment is nil for a fault of the tree as a whole, and Object for a fault that is in no object.
	Deployment *deploy.Deployment
	Object     *deploy.Object
	// Subject says what in these is at fault, in a way that does not depend on lines or list positions.
	Subject string
}

// SetStatuses makes each fault of the head new or existing, and each of the base existing or fixed.
// A fault of an object follows that object. Any other stays with its deployment, or goes from
// one that is gone to a new one of the same cluster. So a known fault is new when it reaches one
// more deployment, and when something first deploys it.
func (c *Change) SetStatuses(before, after []Fault) {
	idsOf := func(deployments []*deploy.Deployment) map[string]bool {
		ids := map[string]bool{"": true}
		for _, d := range c.Reached(deployments) {
			ids[d.ID()] = true
		}
		return ids
	}
	wasThere, isThere := idsOf(c.Base.Snapshot.Deployments), idsOf(c.Head.Snapshot.Deployments)
	wasDeployed := map[string]bool{}
	for _, d := range c.Reached(c.Base.Snapshot.Deployments) {
		wasDeployed[d.Path] = true
	}
	// A folder that is no longer deployed is checked on its own, and its faults are the ones that it had.
	isLeftOver := func(d *deploy.Deployment) bool { return isThere[d.Path] && !wasThere[d.Path] && wasDeployed[d.Path] }
	type key struct {
		pair           *Pair
		where, subject string
		rule           finding.Rule
		severity       finding.Severity
	}
	keyOf := func(fault Fault) key {
		k := key{pair: c.PairOf(fault.Object), subject: fault.Subject, rule: fault.Rule, severity: fault.Severity}
		if k.pair == nil && fault.Deployment != nil {
			if k.where = fault.Deployment.ID(); isLeftOver(fault.Deployment) {
				k.where = fault.Deployment.Path
			} else if !wasThere[k.where] || !isThere[k.where] {
				k.where = "\n" + fault.Deployment.Cluster.String()
			}
		}
		return k
	}
	waiting := map[key][]Fault{}
	for _, fault := range before {
		k := keyOf(fault)
		if fault.Status = finding.Existing; k.pair == nil || !k.pair.isNewlyDeployed() {
			fault.Status, waiting[k] = finding.Fixed, append(waiting[k], fault)
		}
	}
	for _, fault := range after {
		k := keyOf(fault)
		if fault.Status = finding.New; len(waiting[k]) > 0 {
			// Of several faults in one field, the one that reads the same.
			olds := waiting[k]
			i := max(0, slices.IndexFunc(olds, func(old Fault) bool { return old.Message == fault.Message }))
			fault.Status, olds[i].Status = finding.Existing, finding.Existing
			olds[i], waiting[k] = olds[0], olds[1:]
		}
	}
	// What no longer renders has not been fixed.
	for _, fault := range before {
		if fault.Status == finding.Fixed && fault.Resource != nil && c.Head.MayStillHold(fault.Deployment, cluster.Query{Kind: fault.Resource.Kind}) {
			fault.Status = finding.Existing
		}
	}
}
