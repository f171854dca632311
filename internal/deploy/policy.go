package deploy

// Policy is how a deployment's objects are applied, unless one asks for something else.
type Policy struct {
	Apply
	// IsLiteral says that nothing will substitute or decrypt values.
	IsLiteral bool
	// Decrypts and HasUnknownVariables are exceptions to that: for what SOPS encrypted, and for ${NAME}.
	Decrypts, HasUnknownVariables bool
	// LacksValues says that the chart was rendered without some values, which may add or replace fields.
	LacksValues bool
	// IsAutomated says that a commit is synced without anyone asking.
	IsAutomated bool
	// Prunes says that an automated sync deletes what left git, and AllowsEmpty that it does so even if nothing remains.
	Prunes, AllowsEmpty bool
	// CreatesNamespace says that the deployment's own namespace is created, with NamespaceLabels.
	CreatesNamespace bool
	NamespaceLabels  map[string]string
	// RefusesShared says that a sync fails if another deployment owns one of the objects.
	RefusesShared bool
	// SkipsUnchanged says that a sync sends only the objects that differ from the cluster's.
	SkipsUnchanged bool
	// Ignored fields start no sync. KeepsIgnored says that a sync also leaves them as the cluster has them.
	Ignored      []Ignored
	KeepsIgnored bool
}

// Apply is how one object gets into the cluster.
type Apply struct {
	Method Method
	// Diff is the merge by which the tool predicts the result, once the object exists. If that fails, no sync starts.
	Diff Method
	// Recreates says that the object is deleted and created anew rather than refused, so that no field is immutable.
	Recreates bool
	// Unvalidated says that the server is asked to drop unknown fields.
	Unvalidated bool
	// Phase, and then Wave, order the objects of a sync. A hook of several phases has its first.
	Phase Phase
	Wave  int
	// IsHook says that the object is run by a sync, and is no part of the desired state.
	IsHook bool
	// IsKept says that the object stays in the cluster when it leaves git, even if the deployment prunes.
	IsKept bool
	// SkipsDryRunIfKindMissing says that a sync starts even if the cluster does not know the object's kind yet.
	SkipsDryRunIfKindMissing bool
}

// Phase is a stage of a sync. An earlier one is less.
type Phase int8

// The phases.
const (
	BeforeSync Phase = iota - 1
	DuringSync
	AfterSync
	OnFailure
	OnDeletion
)

// Method is the request that a tool sends.
type Method uint8

// The methods.
const (
	// Unknown is the method of what nothing deploys.
	Unknown Method = iota
	ClientSide
	ServerSide
	Replace
	// Skip is for an object that is rendered but never sent.
	Skip
)
