package argocd

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// application is an Application as written, or as an ApplicationSet made it.
type application struct {
	object fields
	// owner is the object as a resource, or nil if it is not known in full.
	owner *manifest.Resource
	// generated is nil for an Application that is written out.
	generated *Generated
}

func (a application) name() string { return textAt(a.object, "metadata", "name") }

func (a application) namespace() string { return textAt(a.object, "spec", "destination", "namespace") }

func (a application) provenance() Provenance {
	if a.generated == nil {
		return Provenance{}
	}
	return a.generated.From
}

// place turns a path in the Application into one in the planned resource.
func (a application) place(at manifest.Path) manifest.Path {
	if a.generated == nil {
		return at
	}
	return a.generated.place(at)
}

func (a application) problem(rule finding.Rule, at manifest.Path, format string, arguments ...any) manifest.Problem {
	return manifest.Problem{Severity: a.provenance().severity(), Rule: rule, Path: a.place(at), Message: fmt.Sprintf(format, arguments...)}
}

// sourcesOf returns an Application's sources and the path of each.
func sourcesOf(object fields) (sources []fields, paths []manifest.Path) {
	if dry := fieldsAt(object, "spec", "sourceHydrator", "drySource"); dry != nil {
		return []fields{dry}, []manifest.Path{manifest.Keys("spec", "sourceHydrator", "drySource")}
	}
	for i, listed := range listAt(object, "spec", "sources") {
		sources, paths = append(sources, fieldsAt(listed)), append(paths, manifest.Keys("spec", "sources").Index(i))
	}
	if single := fieldsAt(object, "spec", "source"); single != nil && sources == nil {
		return []fields{single}, []manifest.Path{manifest.Keys("spec", "source")}
	}
	return sources, paths
}

func (p *planner) planApplication(app application) {
	sources, paths := sourcesOf(app.object)
	for _, problem := range slices.Concat(app.checkDestination(), app.checkSources(sources, paths)) {
		p.report(problem)
	}
	for i, written := range sources {
		if hasUnknown(written) {
			continue // the generator's notice covers it
		}
		s := &source{repository: p.repository, planner: p, app: app, spec: typed[sourceSpec](written), at: paths[i], shared: deploy.Deployment{
			Cluster: p.repository.destination(fieldsAt(app.object, "spec", "destination")),
			Project: known(textAt(app.object, "spec", "project")), Namespace: known(app.namespace()),
			Policy: policyOf(app.object), Reads: slices.Clip(app.provenance().Reads),
		}}
		s.plan()
	}
}

// checkDestination finds what the CRD takes and the controller refuses.
func (a application) checkDestination() []manifest.Problem {
	at, destination := manifest.Keys("spec", "destination"), fieldsAt(a.object, "spec", "destination")
	switch server, name := textAt(destination, "server"), textAt(destination, "name"); {
	case known(server) != "" && known(name) != "":
		return []manifest.Problem{a.problem(finding.InvalidApplication, at.Key("name"), "the destination has both a server and a name; Argo CD allows one")}
	case server == "" && name == "" && (destination != nil || a.generated != nil && a.generated.Patch != nil): // else validation reports it
		return []manifest.Problem{a.problem(finding.InvalidApplication, at, "the destination needs a server or a name")}
	}
	return nil
}

var refName = regexp.MustCompile(`^[\w-]+$`)

// checkSources does the same for the sources.
func (a application) checkSources(sources []fields, paths []manifest.Path) (problems []manifest.Problem) {
	refuse := func(at manifest.Path, format string, arguments ...any) {
		problems = append(problems, a.problem(finding.InvalidApplication, at, format, arguments...))
	}
	if len(sources) == 0 && fieldsAt(a.object, "spec") != nil {
		refuse(manifest.Keys("spec"), "the Application has no source")
	}
	refs := map[string]bool{}
	for i, source := range sources {
		at, chart, ref := paths[i], textAt(source, "chart"), textAt(source, "ref")
		switch isListed := at[len(at)-1].IsIndex; {
		case textAt(source, "repoURL") == "" && source["repoURL"] != nil:
			refuse(at.Key("repoURL"), "the source's repoURL is empty")
		case textAt(source, "path") == "" && chart == "" && (ref == "" || !isListed):
			refuse(at, "the source has neither a path nor a chart; the top of a repository is path: .")
		case chart != "" && textAt(source, "targetRevision") == "":
			refuse(at.Key("chart"), "a chart needs its version in targetRevision")
		}
		switch {
		case len(sources) == 1 || known(ref) == "":
		case !refName.MatchString(ref):
			refuse(at.Key("ref"), "the ref %q may hold only letters, digits, _ and -", ref)
		case refs[ref]:
			refuse(at.Key("ref"), "more than one source has ref: %s", ref)
		}
		refs[ref] = true
	}
	return problems
}
