package finding

// Rule is the stable name of a kind of finding. Each has an entry in docs/rules.md.
type Rule string

// Rules about files.
const (
	Syntax            Rule = "syntax"
	DuplicateKey      Rule = "duplicate-key"
	Limit             Rule = "limit"
	Unreadable        Rule = "unreadable"
	OutsideRepository Rule = "outside-repository"
)

// Rules about one resource.
const (
	UnknownField    Rule = "unknown-field"
	WrongType       Rule = "wrong-type"
	MissingField    Rule = "missing-field"
	InvalidValue    Rule = "invalid-value"
	CELRule         Rule = "cel-rule"
	UnknownKind     Rule = "unknown-kind"
	RemovedAPI      Rule = "removed-api"
	UnservedAPI     Rule = "unserved-api"
	Deprecated      Rule = "deprecated"
	ServerWarning   Rule = "server-warning"
	RejectedKind    Rule = "rejected-kind"
	NoSchema        Rule = "no-schema"
	BrokenSchema    Rule = "broken-schema"
	Placeholder     Rule = "placeholder"
	ImmutableField  Rule = "immutable-field"
	CannotApply     Rule = "cannot-apply"
	PodSecurity     Rule = "pod-security"
	AdmissionPolicy Rule = "admission-policy"
	LimitRange      Rule = "limit-range"
	Quota           Rule = "quota"
	NameTooLong     Rule = "name-too-long"
	TooLargeToApply Rule = "too-large-to-apply"
)

// Rules about targets and the links between resources.
const (
	BuildFailed       Rule = "build-failed"
	NotChecked        Rule = "not-checked"
	MissingPath       Rule = "missing-path"
	DuplicateResource Rule = "duplicate-resource"
	MissingProject    Rule = "missing-project"
	NotPermitted      Rule = "not-permitted"
	SharedResource    Rule = "shared-resource"
	AddressInUse      Rule = "address-in-use"
	MissingNamespace  Rule = "missing-namespace"
	MissingCRD        Rule = "missing-crd"
	MissingAccount    Rule = "missing-account"
	MissingClass      Rule = "missing-class"
	LeftoverAccount   Rule = "leftover-account"
	SyncOrder         Rule = "sync-order"
	BadSyncWave       Rule = "bad-sync-wave"
	EmptyApplication  Rule = "empty-application"
	MissingDependency Rule = "missing-dependency"
	DependencyCycle   Rule = "dependency-cycle"
	MissingListener   Rule = "missing-listener"
	BadIgnore         Rule = "bad-ignore"
	UnusedIgnore      Rule = "unused-ignore"
)

// Rules about wiring that the cluster accepts, but that does not work.
const (
	MissingKey         Rule = "missing-key"
	MissingPort        Rule = "missing-port"
	StillUsed          Rule = "still-used"
	SelectorMismatch   Rule = "selector-mismatch"
	MissingScaleTarget Rule = "missing-scale-target"
	UnlistedFile       Rule = "unlisted-file"
	EmbeddedSyntax     Rule = "embedded-syntax"
	UnusedValue        Rule = "unused-value"
)

// Rules about what Argo CD itself refuses.
const (
	InvalidApplication Rule = "invalid-application"
	NoNamespace        Rule = "no-namespace"
)

// Rules gives every rule with a one-line summary.
func Rules() map[Rule]string {
	return map[Rule]string{
		InvalidApplication: "Argo CD refuses the Application's destination or sources.",
		NoNamespace:        "Neither the resource nor what deploys it names a namespace.",

		Syntax:            "The file is not valid YAML or JSON.",
		DuplicateKey:      "A key is repeated, so one of its values is lost.",
		Limit:             "A file or a render passes one of kubevet's limits.",
		Unreadable:        "The file cannot be read.",
		OutsideRepository: "A link or a path leads out of the repository.",
		UnknownField:      "The kind has no such field.",
		WrongType:         "The value has the wrong type.",
		MissingField:      "A required field is absent.",
		InvalidValue:      "The API server refuses the value.",
		CELRule:           "A validation rule of the CRD fails.",
		UnknownKind:       "The API has no such kind or version.",
		RemovedAPI:        "The API version is no longer served.",
		UnservedAPI:       "Clusters of the pinned version do not serve the API by default.",
		Deprecated:        "The API or field is deprecated.",
		ServerWarning:     "The API server accepts the resource with a warning.",
		RejectedKind:      "The settings forbid the kind.",
		NoSchema:          "No schema is known, so only metadata was checked.",
		BrokenSchema:      "The schema for the kind cannot be used.",
		Placeholder:       "The value is encrypted or substituted later, so it was not checked.",
		ImmutableField:    "The API server refuses this change to an existing resource.",
		CannotApply:       "The resource is valid, but the way in which it is applied fails.",
		PodSecurity:       "The workload breaks the Pod Security level of its namespace.",
		AdmissionPolicy:   "A ValidatingAdmissionPolicy refuses the resource or its pods.",
		LimitRange:        "A LimitRange refuses the pods or the claim.",
		Quota:             "A ResourceQuota refuses the resource or its pods.",
		NameTooLong:       "The StatefulSet's name is too long for it to get a pod.",
		TooLargeToApply:   "The resource is too large for a client-side apply.",
		BuildFailed:       "The target does not render.",
		NotChecked:        "The target was not checked, or only in part.",
		MissingPath:       "An Application names a path that is not in the repository.",
		DuplicateResource: "One target holds the same resource twice.",
		MissingProject:    "An Application names a project that the repository does not define.",
		NotPermitted:      "The AppProject does not permit the source, the destination or the kind.",
		SharedResource:    "Two owners deploy the same object to one cluster.",
		AddressInUse:      "Two Services claim the same node port or cluster IP.",
		MissingNamespace:  "Nothing creates the resource's namespace.",
		MissingCRD:        "Nothing installs the resource's CRD.",
		MissingAccount:    "Nothing creates the pods' service account.",
		MissingClass:      "Nothing creates the priority, runtime or storage class.",
		LeftoverAccount:   "Pods keep the service account whose field the change deletes.",
		SyncOrder:         "A sync waits for something that comes only after it.",
		BadSyncWave:       "The sync wave is not a whole number.",
		EmptyApplication:  "Automated pruning refuses to empty an Application.",
		MissingDependency: "A Flux resource waits for an object that its cluster lacks.",
		DependencyCycle:   "Flux resources depend on each other in a circle.",
		MissingListener:   "A route names a listener that its Gateway lacks.",
		BadIgnore:         "An ignore comment lacks a known rule or a reason.",
		UnusedIgnore:      "An ignore matches no finding.",

		MissingKey:         "A pod needs a key that its ConfigMap or Secret lacks.",
		MissingPort:        "A port is named that its Service or container lacks.",
		StillUsed:          "The change removes a ConfigMap, Secret, claim or Service that is still used.",
		SelectorMismatch:   "A selector misses the workload or Service beside it.",
		MissingScaleTarget: "An autoscaler's target does not exist.",
		UnlistedFile:       "The change adds a manifest that the kustomization beside it does not list.",
		EmbeddedSyntax:     "A JSON or YAML file in a ConfigMap or Secret does not parse.",
		UnusedValue:        "The chart ignores a Helm value.",
	}
}
