package finding

// Report is the outcome of a run, and the JSON format as it stands.
type Report struct {
	// Findings is sorted and never nil. After a comparison it holds new and existing ones.
	Findings []Finding `json:"findings"`
	// Fixed holds findings of the base that the change removed, at their places in the base.
	Fixed []Finding `json:"fixed,omitempty"`
	// NotChecked lists targets that were left out or only partly checked.
	// Each also has a notice among the findings.
	NotChecked []Gap `json:"notChecked,omitempty"`
	// WithoutSchema counts the resources of each kind that has no schema.
	WithoutSchema []KindCount `json:"withoutSchema,omitempty"`
	// Failures says what work could not be done. Any entry makes the exit code 2.
	Failures []string `json:"failures,omitempty"`
	// Loosened says how the change relaxes the config file.
	Loosened []string `json:"loosened,omitempty"`
	// Notes are remarks on the run as a whole, such as a base that could not be had.
	Notes []string `json:"notes,omitempty"`
	// Diff is what the change does to the clusters, if that was asked for.
	Diff *Diff `json:"diff,omitempty"`
	// Base is the commit that the run was compared with, if any.
	Base    string  `json:"base,omitempty"`
	Summary Summary `json:"summary"`
}

// KindCount is a number of resources of one kind.
type KindCount struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Count      int    `json:"count"`
}

// Gap is a target that was not checked, or not in full.
type Gap struct {
	Target  string `json:"target"`
	Reason  string `json:"reason"`
	Partial bool   `json:"partial,omitempty"`
}

// Summary counts a run. A resource counts once for each target that holds it,
// and is exactly one of valid, invalid, unchecked, unchanged and skipped.
type Summary struct {
	Resources int `json:"resources"`
	Valid     int `json:"valid"`
	Invalid   int `json:"invalid"`
	// Unchecked resources have no schema, or are in a fragment.
	Unchecked int `json:"unchecked"`
	// Unchanged resources had only their metadata checked, as their CRDs are in targets that a change does not reach.
	Unchanged int `json:"unchanged"`
	// Skipped resources were left out on request.
	Skipped int `json:"skipped"`
	// Targets counts those checked, in full or in part.
	Targets int `json:"targets"`
	// Unaffected counts targets left out because the change cannot reach them.
	Unaffected int `json:"unaffected"`
	// Errors, Warnings and Notices count all findings, existing ones included.
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
	Notices  int `json:"notices"`
	// Ignored counts findings that an ignore rule hid.
	Ignored int `json:"ignored"`
	// New, Existing and Fixed count errors and warnings after a comparison.
	New      int `json:"new"`
	Existing int `json:"existing"`
	Fixed    int `json:"fixed"`
}

// Threshold is the lowest severity that fails a run.
type Threshold string

// The values of the fail-on setting.
const (
	FailOnError   Threshold = "error"
	FailOnWarning Threshold = "warning"
	FailNever     Threshold = "never"
)

// Fails reports whether the finding fails a run. Existing findings never do.
func (f Finding) Fails(threshold Threshold) bool {
	if f.Status == Existing || threshold == FailNever {
		return false
	}
	return f.Severity == Error || f.Severity == Warning && threshold == FailOnWarning
}

// ExitCode is 2 when some work could not be done, 1 when a finding fails, else 0.
func (r *Report) ExitCode(threshold Threshold) int {
	if len(r.Failures) > 0 {
		return 2
	}
	for _, f := range r.Findings {
		if f.Fails(threshold) {
			return 1
		}
	}
	return 0
}
