package rules

import (
	"reflect"
	"slices"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/validate"
)

// refusedUpdate reports what fails in applying the subject over its form in the base.
func refusedUpdate(s *Subject) []manifest.Problem {
	before := s.Before()
	if before == nil || before.Name != s.Name || s.Name == "" || before.Deployment.IsFragment || s.landsElsewhere(before) {
		return nil
	}
	sync := s.syncOver(before)
	// A replace can fail on what the cluster has added, so it is tried even if the object has not changed.
	isResent := sync.Method == deploy.Replace && !sync.Recreates && !s.Deployment.Policy.SkipsUnchanged && !s.Model.IsCustom(s.Object)
	// What is recreated can still fail to be compared.
	if !s.Change.IsEdited && !isResent || sync.Recreates && sync.Diff != deploy.ClientSide || sync.Earlier == deploy.Skip {
		return nil
	}
	problems := s.withoutRandom(s.Model.Update(before.Resource, s.Object, sync), sync)
	if len(problems) == 0 && !sync.Recreates {
		problems = claimCannotGrow(s, before, sync.Kept)
	}
	if len(problems) == 0 || s.Deployment.Origin == nil {
		return problems
	}
	cause, doubt := s.causeOfSync(before), doubtOfExistence(before)
	if cause == nil && !s.Change.IsEdited {
		return nil
	} else if cause == nil {
		doubt = "this difference starts no sync, so it fails only once another does"
	}
	for i := range problems {
		problem := &problems[i]
		if problem.Rule == finding.CannotApply {
			problem.Related = s.methodOption(s.Apply.Method)
		}
		if cause != nil && (!s.Change.IsEdited || slices.Equal(problem.Path, manifest.Keys("kind"))) { // no edit is at fault
			problem.Related = append(problem.Related, *cause)
		}
		if doubt != "" && isError(*problem) {
			problem.Severity, problem.Message = finding.Warning, problem.Message+" ("+doubt+")"
		}
	}
	return problems
}

// landsElsewhere reports whether the subject is a new object in another namespace.
func (s *Subject) landsElsewhere(before *deploy.Object) bool {
	from, to := before.Destination(), s.Destination()
	return !s.ClusterScoped && from != "" && to != "" && from != to
}

// syncOver says how the subject is applied over its earlier form, whose annotations the tools read too.
func (s *Subject) syncOver(before *deploy.Object) validate.Sync {
	sync := validate.Sync{Apply: s.Apply, Earlier: cluster.Apply(before).Method}
	if s.Deployment.Origin == nil {
		return sync
	}
	if live := cluster.Apply(&deploy.Object{Item: before.Item, Deployment: s.Deployment}); !live.IsHook {
		if sync.Recreates = sync.Recreates || live.Recreates; live.Method == deploy.Replace {
			sync.Method = deploy.Replace
		}
	}
	if sync.Earlier == deploy.Unknown { // it was put there in some way that the repository does not show
		sync.Earlier = sync.Method
	}
	if s.Deployment.Policy.KeepsIgnored {
		sync.Kept = s.IgnoredFields()
	}
	return sync
}

// withoutRandom leaves out the changes that two renders of the same chart would be refused for too.
func (s *Subject) withoutRandom(problems []manifest.Problem, sync validate.Sync) []manifest.Problem {
	if len(problems) == 0 {
		return nil
	}
	if again := s.Model.RenderedAgain(s.Object); again != nil {
		for _, random := range s.Model.Update(again.Resource, s.Object, sync) {
			problems = slices.DeleteFunc(problems, func(problem manifest.Problem) bool {
				return problem.Rule == finding.ImmutableField && slices.Equal(problem.Path, random.Path)
			})
		}
	}
	return problems
}

// doubtOfExistence says why the cluster may no longer hold an object of the base.
func doubtOfExistence(o *deploy.Object) string {
	if o.Is("batch", "Job") && manifest.Get[any](o.Object, "spec", "ttlSecondsAfterFinished") != nil {
		return "unless the finished Job has been deleted by then"
	}
	if apply := cluster.Apply(o); apply.IsHook && apply.Recreates {
		return "unless the hook was deleted after its last run"
	}
	return ""
}

// causeOfSync returns a difference that makes the subject's deployment sync, or nil.
func (s *Subject) causeOfSync(before *deploy.Object) *manifest.Reference {
	if cause := differenceOf(before, s.Object); cause != nil {
		return cause
	}
	identity := func(o *deploy.Object) [4]string { return [...]string{o.Group(), o.Kind, o.Destination(), o.Name} }
	isCompared := func(o *deploy.Object) bool {
		apply := cluster.Apply(o)
		return !apply.IsHook && apply.Method != deploy.Skip && o.Generator == nil
	}
	gone := map[[4]string]*deploy.Object{}
	for _, o := range s.Change.Base.Objects(before.Deployment) {
		gone[identity(o)] = o
	}
	for _, o := range s.Model.Objects(s.Deployment) {
		old := gone[identity(o)]
		if delete(gone, identity(o)); !isCompared(o) {
			continue
		}
		if cause := differenceOf(old, o); cause != nil {
			return cause
		}
	}
	for _, o := range gone {
		if origin := s.Deployment.Origin; isCompared(o) && s.Deployment.Policy.Prunes && !cluster.Apply(o).IsKept {
			cause := origin.Holder.Field(origin.Field, "removing a resource from here starts a sync")
			return &cause
		}
	}
	return nil
}

// differenceOf returns a changed field that the tool notices, or nil. before is nil for a new object.
func differenceOf(before, after *deploy.Object) *manifest.Reference {
	path := nameField
	if before != nil {
		old := before.Object
		if before.Resource == after.Resource || reflect.DeepEqual(old, after.Object) {
			return nil
		}
		changes := validate.Changes(old, after.IgnoredFields().Restore(after.Object, old))
		changes = slices.DeleteFunc(changes, func(path manifest.Path) bool {
			// A replace leaves no record of the manifest, so a field that is gone looks like one that the cluster added.
			_, steps := path.Follow(after.Object)
			return steps < len(path) && cluster.Apply(before).Method == deploy.Replace
		})
		if len(changes) == 0 {
			return nil
		}
		path = changes[0]
	}
	cause := after.Field(path, "this change starts a sync")
	return &cause
}
