package rules

import (
	"fmt"
	"regexp"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// prerequisites is the service accounts and classes without which no pod is created and no claim is bound.
var prerequisites = family{
	check: func(s *Subject) []manifest.Problem {
		problems := leftoverAccount(s)
		for _, one := range prerequisitesOf(s.Object) {
			problems = append(problems, unmetPrerequisite(s, one)...)
		}
		return problems
	},
	dependents: func(before, after *deploy.Object) []cluster.Query {
		for _, kind := range []cluster.Query{accountKind, priorityKind, runtimeKind, storageKind, volumeKind} {
			if o := changed(before, after, kind.Group, kind.Kind, "metadata", "annotations"); o != nil {
				users := []cluster.Query{{Group: "apps"}, {Group: "batch"}, {Kind: "Pod"}, {Kind: "ReplicationController"}, {Kind: "PersistentVolumeClaim"}}
				for i := range users {
					if kind == accountKind {
						users[i].Namespace = o.Destination()
					}
				}
				return users
			}
		}
		return nil
	},
	reads: func(o *deploy.Object) string {
		apply := cluster.Apply(o)
		return fmt.Sprint(prerequisitesOf(o), apply.Phase, apply.Wave, holdsUpSync(o))
	},
}

var (
	accountKind  = cluster.Query{Kind: "ServiceAccount"}
	priorityKind = cluster.Query{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	runtimeKind  = cluster.Query{Group: "node.k8s.io", Kind: "RuntimeClass"}
	storageKind  = cluster.Query{Group: "storage.k8s.io", Kind: "StorageClass"}
	volumeKind   = cluster.Query{Kind: "PersistentVolume"}
)

// prerequisite is an object that the field at a path names.
type prerequisite struct {
	cluster.Query
	at manifest.Path
}

func (p prerequisite) key() string { return p.Kind + " " + p.Namespace + " " + p.Name }

func (p prerequisite) rule() finding.Rule {
	if p.Kind == accountKind.Kind {
		return finding.MissingAccount
	}
	return finding.MissingClass
}

// providedNames matches what Kubernetes, its distributions and the clouds bring.
var providedNames = map[string]*regexp.Regexp{
	priorityKind.Kind: regexp.MustCompile(`^(system|openshift)-`),
	runtimeKind.Kind:  regexp.MustCompile(`^(gvisor|nvidia|crun)$`),
	storageKind.Kind:  regexp.MustCompile(`^(default|standard|gp[23]|local-path|hostpath|microk8s-hostpath|do-block-storage|(standard|premium)-rw[ox]|(gp[23]|thin)-csi|(managed|azurefile)(-csi)?(-premium)?)$`),
}

func textAt(o *deploy.Object, at manifest.Path) string {
	if value, steps := at.Follow(o.Object); steps == len(at) {
		return manifest.Get[string](value)
	}
	return ""
}

// accountField is where a workload names its service account: in the old field only if the new one is empty.
func accountField(o *deploy.Object, pod manifest.Path) manifest.Path {
	if at := pod.Key("spec", "serviceAccountName"); textAt(o, at) != "" {
		return at
	}
	return pod.Key("spec", "serviceAccount")
}

func prerequisitesOf(o *deploy.Object) (all []prerequisite) {
	add := func(q cluster.Query, at manifest.Path) {
		if q.Name = textAt(o, at); q.Name != "" && !isFilledLater(q.Name+q.Namespace) {
			all = append(all, prerequisite{q, at})
		}
	}
	addClaim := func(at manifest.Path) {
		if textAt(o, at.Key("spec", "volumeName")) == "" {
			add(storageKind, at.Key("spec", "storageClassName"))
		}
	}
	if pod, isWorkload := o.PodTemplate(); isWorkload && o.Kind != "PodTemplate" {
		add(cluster.Query{Kind: accountKind.Kind, Namespace: o.Destination()}, accountField(o, pod))
		add(priorityKind, pod.Key("spec", "priorityClassName"))
		add(runtimeKind, pod.Key("spec", "runtimeClassName"))
	}
	if o.Is("", "PersistentVolumeClaim") {
		addClaim(nil)
	} else if o.Is("apps", "StatefulSet") {
		for i := range manifest.Get[[]any](o.Object, "spec", "volumeClaimTemplates") {
			addClaim(manifest.Keys("spec", "volumeClaimTemplates").Index(i))
		}
	}
	return all
}

var byPrerequisite = &cluster.Keyed{Keys: func(o *deploy.Object) (keys []string) {
	for _, one := range prerequisitesOf(o) {
		keys = append(keys, one.key())
	}
	return keys
}}

var volumesByClass = &cluster.Keyed{Among: volumeKind, Keys: func(o *deploy.Object) []string {
	return []string{manifest.Get[string](o.Object, "spec", "storageClassName")}
}}

func unmetPrerequisite(s *Subject, needed prerequisite) []manifest.Problem {
	if !s.mayLack() || needed.Kind == accountKind.Kind && needed.Name == "default" {
		return nil
	}
	problems := neededTooEarly(s, needed)
	if problems == nil && s.isFirst(byPrerequisite, needed.key(), nil) {
		// What a platform may provide is missing only if the repository had it.
		if provided := providedNames[needed.Kind]; provided == nil || !provided.MatchString(needed.Name) || s.removed(needed.Query) != nil {
			problems = s.missing(needed.rule(), needed.at, needed.Query)
		}
	}
	if problems == nil || needed.Kind != storageKind.Kind {
		return problems
	}
	// A claim binds to a volume of its class whether or not the class exists, and a bound one stays bound.
	if len(s.Model.FindBy(s.Deployment, cluster.Possible, volumesByClass, needed.Name)) > 0 {
		return nil
	}
	if problems[0].Rule == finding.MissingClass && s.Before() != nil {
		problems[0].Severity = finding.Warning
	}
	return problems
}

// leftoverAccount reports a service account that the change means to unset. The API
// server copied it to the old serviceAccount field, from which it now copies it back.
func leftoverAccount(s *Subject) []manifest.Problem {
	before := s.Before()
	pod, isWorkload := s.PodTemplate()
	if before == nil || !isWorkload || s.Kind == "Pod" || s.Kind == "Job" || s.Apply.Recreates || s.Apply.Method == deploy.Replace || s.Apply.Method == deploy.Unknown ||
		before.Destination() != s.Destination() || textAt(s.Object, accountField(s.Object, pod)) != "" || textAt(before, pod.Key("spec", "serviceAccount")) != "" {
		return nil
	}
	q := cluster.Query{Kind: accountKind.Kind, Namespace: s.Destination(), Name: textAt(before, accountField(before, pod))}
	if q.Name == "" || q.Name == "default" {
		return nil
	}
	problem := manifest.Problem{Severity: finding.Warning, Rule: finding.LeftoverAccount, Path: pod.Key("spec"), AtKey: true}
	outcome := "so the pods still run as it"
	if gone := s.removed(q); gone != nil {
		problem.Severity, outcome = s.removal(gone, q), "and the change removes that account"
	}
	problem.Message = fmt.Sprintf("deleting serviceAccountName leaves %s in the cluster's serviceAccount field, %s; set serviceAccountName to default", q.Name, outcome)
	return []manifest.Problem{problem}
}
