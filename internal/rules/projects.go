package rules

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

var projects = family{
	check: func(s *Subject) []manifest.Problem { return append(refusedApplication(s), refusedResource(s)...) },
	dependents: func(before, after *deploy.Object) []cluster.Query {
		either := cmp.Or(after, before)
		project := cluster.AnyProject
		switch {
		case changed(before, after, argocd.Group, "AppProject", "spec") != nil:
			project = either.Name
		case argocd.IsRegistration(either.Resource), hasGlobalProjects(before) != hasGlobalProjects(after):
		default:
			return nil
		}
		return []cluster.Query{{Group: argocd.Group, Kind: "Application"}, {Group: argocd.Group, Kind: "ApplicationSet"}, {Project: project}}
	},
	reads: func(o *deploy.Object) string {
		if o.Group() != argocd.Group {
			return ""
		}
		return fmt.Sprint(o.Object["spec"])
	},
}

func projectQuery(name string) cluster.Query {
	return cluster.Query{Group: argocd.Group, Kind: "AppProject", Name: name}
}

func hasGlobalProjects(o *deploy.Object) bool {
	return o != nil && o.Is("", "ConfigMap") && o.Name == "argocd-cm" && manifest.Get[string](o.Object, "data", "globalProjects") != ""
}

// project is the copies of an AppProject that may govern an Application.
type project struct {
	model *cluster.Model
	// application is the Application or its ApplicationSet.
	application *deploy.Object
	copies      []*deploy.Object
	isCertain   bool
}

func projectOf(model *cluster.Model, application *deploy.Object, name string) project {
	p := project{model: model, application: application}
	if name == "" || isFilledLater(name) {
		return p
	}
	p.copies, p.isCertain = model.Nearest(application.Deployment, projectQuery(name))
	// One in another namespace may be another Argo CD's, and each of them has a default project.
	isElsewhere := func(one *deploy.Object) bool {
		return argocd.Project{Resource: one.Resource, Home: one.Destination()}.RefusesHome(application.Destination()) != nil
	}
	if near := slices.DeleteFunc(slices.Clone(p.copies), isElsewhere); len(near) > 0 || name == "default" {
		p.copies = near
	}
	return p
}

// judgement returns the field of an AppProject that refuses something, or nil.
type judgement func(project argocd.Project) manifest.Path

// refuses returns a problem if every copy of the project refuses.
func (p project) refuses(at manifest.Path, judge judgement, what string) []manifest.Problem {
	if len(p.copies) == 0 {
		return nil
	}
	home, first := p.application.Deployment, p.copies[0]
	var secrets []*manifest.Resource
	for _, secret := range p.model.FindBy(home, cluster.Possible, registrations, "") {
		secrets = append(secrets, secret.Resource)
	}
	rule := func(one *deploy.Object) manifest.Path {
		return judge(argocd.Project{Resource: one.Resource, Home: one.Destination(), Secrets: secrets})
	}
	if slices.ContainsFunc(p.copies, func(one *deploy.Object) bool { return rule(one) == nil }) {
		return nil
	}
	problem := manifest.Problem{Severity: finding.Error, Rule: finding.NotPermitted, Path: at,
		Message: fmt.Sprintf("AppProject %s does not permit %s", first.Name, what), Related: []manifest.Reference{first.Field(rule(first), "the project's rule")}}
	differs := func(other *deploy.Object) bool {
		return !other.Deployment.IsFragment && !reflect.DeepEqual(other.Object["spec"], first.Object["spec"])
	}
	switch {
	case slices.ContainsFunc(p.model.Find(home, cluster.Possible, cluster.Query{Kind: "ConfigMap", Name: "argocd-cm"}), hasGlobalProjects):
		problem.Severity, problem.Message = finding.Warning, problem.Message+", unless a global project does"
	case first.Deployment.LeftOut != "", !p.isCertain && slices.ContainsFunc(p.model.Find(home, cluster.Anywhere, projectQuery(first.Name)), differs):
		problem.Severity = finding.Warning
	}
	return []manifest.Problem{problem}
}

var registrations = &cluster.Keyed{Among: cluster.Query{Kind: "Secret", LabelKey: argocd.SecretTypeLabel}, Keys: func(o *deploy.Object) []string {
	if !argocd.IsRegistration(o.Resource) {
		return nil
	}
	return []string{""}
}}

func destinationJudgement(to argocd.Destination) judgement {
	return func(project argocd.Project) manifest.Path { return project.RefusesDestination(to) }
}

// refusedApplication judges an Application, or the template of an ApplicationSet whose Applications are not known.
func refusedApplication(s *Subject) []manifest.Problem {
	var at manifest.Path
	if s.Is(argocd.Group, "ApplicationSet") {
		at = manifest.Keys("spec", "template")
	} else if !s.Is(argocd.Group, "Application") {
		return nil
	}
	value, _ := at.Follow(s.Resource.Object)
	application := manifest.Get[map[string]any](value)
	name := manifest.Get[string](application, "spec", "project")
	p := projectOf(s.Model, s.Object, name)
	switch {
	case len(p.copies) == 0:
		return missingProject(s, name, at.Key("spec", "project"))
	case at != nil && !speaksForItsApplications(s):
		return nil
	}
	if problems := p.refuses(manifest.Keys("metadata", "namespace"), func(project argocd.Project) manifest.Path {
		return project.RefusesHome(s.Destination())
	}, "Applications in the namespace "+s.Destination()+"; add it to sourceNamespaces"); problems != nil {
		return problems
	}
	var problems []manifest.Problem
	urls, paths := argocd.RepoURLs(application)
	for i, url := range urls {
		if url != "" && !isFilledLater(url) { // the message leaves it out, as it may hold a token
			problems = append(problems, p.refuses(slices.Concat(at, paths[i]), func(project argocd.Project) manifest.Path {
				return project.RefusesSource(url)
			}, "the repoURL of "+s.Kind+" "+s.Name)...)
		}
	}
	return slices.Concat(problems, refusedDestination(p, argocd.DestinationOf(application), at.Key("spec", "destination")), refusedNewNamespace(s, p))
}

// speaksForItsApplications reports whether an ApplicationSet gave none to judge, and nothing overrides its template.
func speaksForItsApplications(set *Subject) bool {
	spec := manifest.Get[map[string]any](set.Resource.Object, "spec")
	return spec["templatePatch"] == nil && !hasKeyBelow(spec["generators"], "template") &&
		!slices.ContainsFunc(set.Model.Snapshot.Links[set.Deployment], func(link discover.Link) bool { return link.Object.Name == set.Name && len(link.Generated) > 0 })
}

func hasKeyBelow(value any, key string) bool {
	fields := manifest.Get[map[string]any](value)
	return fields[key] != nil || slices.ContainsFunc(slices.AppendSeq(slices.Clone(manifest.Get[[]any](value)), maps.Values(fields)), func(below any) bool { return hasKeyBelow(below, key) })
}

func refusedDestination(p project, to argocd.Destination, at manifest.Path) []manifest.Problem {
	if to.Namespace != "" {
		at = at.Key("namespace")
	}
	where := fmt.Sprintf("the namespace %q", to.Namespace)
	if name := cmp.Or(to.Name, fetch.Redact(to.Server)); name != "" {
		where += " on " + name
	}
	if problems := p.refuses(at, destinationJudgement(to), where); problems != nil {
		return problems
	}
	to.AssumesLocalName = true
	problems := p.refuses(at, destinationJudgement(to), where+", unless that cluster was renamed from in-cluster")
	for i := range problems {
		problems[i].Severity = finding.Warning
	}
	return problems
}

// refusedNewNamespace judges the Namespace that CreateNamespace=true makes, if nothing else brings it.
func refusedNewNamespace(s *Subject, p project) []manifest.Problem {
	sources := s.Model.DeployedBy(s.Object)
	if len(sources) == 0 || !sources[0].Policy.CreatesNamespace {
		return nil
	}
	d := sources[0]
	if d.Namespace == "" || isFilledLater(d.Namespace) || isProvidedNamespace(d, d.Namespace) {
		return nil
	}
	at := manifest.Keys("spec", "syncPolicy", "syncOptions")
	at = at.Index(slices.Index(manifest.Get[[]any](s.Resource.Object, "spec", "syncPolicy", "syncOptions"), any("CreateNamespace=true")))
	problems := p.refuses(at, func(project argocd.Project) manifest.Path {
		return project.RefusesKind("", "Namespace", d.Namespace, false)
	}, "the Namespace "+d.Namespace+", which CreateNamespace=true has to create")
	if problems == nil {
		return nil
	}
	q := cluster.Query{Kind: "Namespace", Name: d.Namespace}
	isOther := func(creator *deploy.Deployment) bool { return creator.Project != d.Project }
	if found, _ := s.Model.Nearest(d, q); len(found) > 0 || slices.ContainsFunc(s.Model.NamespaceCreators(d, d.Namespace), isOther) {
		return nil
	}
	wasCreated := s.Change != nil && s.Change.Base != nil && (len(s.Change.Base.NamespaceCreators(d, d.Namespace)) > 0 || len(s.Change.Base.FindIn(d.Cluster, q)) > 0)
	if !s.Model.IsComplete(d, q) || wasCreated && s.bringsFault(func(past *Subject) bool {
		return slices.ContainsFunc(refusedNewNamespace(past, projectOf(past.Model, past.Object, manifest.Get[string](past.Resource.Object, "spec", "project"))), isError)
	}) {
		problems[0].Severity = finding.Warning
	}
	return problems
}

// refusedResource judges the kind of something that an Application deploys, and its namespace if that is not the Application's.
func refusedResource(s *Subject) []manifest.Problem {
	d := s.Deployment
	if d.Project == "" || s.Generator != nil {
		return nil
	}
	p := projectOf(s.Model, d.Origin.Holder, d.Project)
	if len(p.copies) == 0 {
		return nil
	}
	isScopeKnown := s.isScopeKnown()
	problems := p.refuses(manifest.Keys("kind"), func(project argocd.Project) manifest.Path {
		if !isScopeKnown && project.RefusesKind(s.Group(), s.Kind, s.Name, false) == nil {
			return nil
		}
		return project.RefusesKind(s.Group(), s.Kind, s.Name, !s.ClusterScoped)
	}, "this "+strings.TrimSuffix(s.Kind+"."+s.Group(), "."))
	if s.Namespace == "" || s.Namespace == d.Namespace || !isScopeKnown || s.ClusterScoped {
		return problems
	}
	to := argocd.Destination{}
	if d.Origin.Owner != nil {
		to = argocd.DestinationOf(d.Origin.Owner.Object)
	}
	if d.Origin.Owner != nil && p.refuses(nil, destinationJudgement(to.In(d.Namespace)), "its destination") != nil {
		return problems // the Application's own finding says it
	}
	if refused := p.refuses(namespaceField, destinationJudgement(to.In(s.Namespace)), fmt.Sprintf("the namespace %q", s.Namespace)); refused != nil && s.isFirstInNamespace() {
		problems = append(problems, refused...)
	}
	return problems
}

func missingProject(s *Subject, name string, at manifest.Path) []manifest.Problem {
	if name == "" || name == "default" || isFilledLater(name) {
		return nil
	}
	problem := manifest.Problem{Severity: finding.Warning, Rule: finding.MissingProject, Path: at, Message: fmt.Sprintf("the repository has no AppProject %q", name)}
	var names []string
	for _, other := range s.Model.Find(s.Deployment, cluster.Possible, projectQuery("")) {
		names = append(names, other.Name)
	}
	// An Application that nothing deploys is in the cluster that Argo CD runs in.
	home := &deploy.Deployment{Cluster: cmp.Or(s.Deployment.Cluster, deploy.Cluster{Server: deploy.LocalServer})}
	var earlier []*deploy.Object
	if s.Change != nil && s.Change.Base != nil {
		earlier = s.Change.Base.Find(s.Deployment, cluster.Possible, projectQuery(name))
	}
	switch gone := s.removed(projectQuery(name)); {
	case len(earlier) > 0 && s.Model.MayStillHold(earlier[0].Deployment, projectQuery(name)):
		return nil
	case gone != nil:
		problem.Severity, problem.Message = s.removal(gone, projectQuery(name)), fmt.Sprintf("the change removes the AppProject %s, which %s %s is in", name, s.Kind, s.Name)
		problem.Related = []manifest.Reference{whereItWas(gone)}
	case len(names) > 0:
		problem.Message += "; it has " + few(names)
	case len(earlier) > 0:
		problem.Message += " any more"
	case !s.Model.IsComplete(home, projectQuery(name)) || len(s.Model.FindIn(home.Cluster, projectQuery(name))) > 0:
		return nil
	}
	return []manifest.Problem{problem}
}
