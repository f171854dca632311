package check

import (
	"bytes"
	"fmt"
	"path"
	"slices"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// addUnlisted warns of a manifest that the change adds beside a kustomization, and that nothing uses.
// Old ones are left alone: repositories keep many on purpose.
func (j *judge) addUnlisted(into *result) {
	d, index := into.deployment, j.model.Renderer.Index
	if j.delta == nil || !d.IsLoose() || !d.IsFragment || j.delta.Base.Renderer.Index.Tree.IsFile(d.Path) {
		return
	}
	kustomization := discover.KustomizationBeside(index, d.Path)
	// To name the file in a comment is to leave it out on purpose.
	if kustomization == "" || namesFile(index.Text(kustomization), path.Base(d.Path)) {
		return
	}
	for _, one := range into.objects {
		if pair := j.delta.PairOf(one.Object); pair != nil && pair.Before != nil && pair.Before.Deployment.IsFragment {
			continue // it only moved
		}
		j.addUnlistedObject(into, one.Object, kustomization)
		return
	}
}

func namesFile(text []byte, name string) bool {
	return slices.ContainsFunc(bytes.Fields(text), func(word []byte) bool { return path.Base(string(bytes.Trim(word, `#-[],"'`))) == name })
}

func (j *judge) addUnlistedObject(into *result, o *deploy.Object, kustomization string) {
	j.addTraced(into, []objectProblem{{o, manifest.Problem{
		Severity: finding.Warning, Rule: finding.UnlistedFile, Path: manifest.Keys("kind"),
		Message: fmt.Sprintf("%s does not list the new file %s, so it is not deployed", kustomization, path.Base(o.File)),
	}}})
	added := into.records[len(into.records)-1]
	added.Related = []finding.Related{{File: kustomization, Line: 1, Message: "the kustomization"}}
}
