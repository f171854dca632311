// Package finding holds what a run reports: findings, the rules that name
// them, and the account of what was and was not checked.
package finding

import (
	"cmp"
	"slices"
)

// Severity says what a finding means for the cluster.
type Severity string

const (
	// Error means the cluster would refuse it, or silently lose what was written.
	Error Severity = "error"
	// Warning means it is likely to fail, deprecated, or in a file nothing uses.
	Warning Severity = "warning"
	// Notice means something was not checked.
	Notice Severity = "notice"
)

// Status places a finding against the base of a change. It is empty when
// there was no base to compare with.
type Status string

// The statuses of a compared finding.
const (
	New      Status = "new"
	Existing Status = "existing"
	Fixed    Status = "fixed"
)

// Place is a position in the repository. File is slash-separated and relative
// to the root. Line and Column count from 1; Column is 0 when unknown.
type Place struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

// Resource names a Kubernetes object.
type Resource struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// Finding is one fault at one source line. Every string in it may hold text
// from the repository, but never a Secret value.
type Finding struct {
	Severity Severity `json:"severity"`
	Rule     Rule     `json:"rule"`
	Place
	Message  string    `json:"message"`
	Path     string    `json:"path,omitempty"`
	Resource *Resource `json:"resource,omitempty"`
	Targets  []string  `json:"targets"`
	// Related holds the other ends of a fault between resources.
	Related []Related `json:"related,omitempty"`
	// Fix is set where a trial has shown that it clears the finding and adds none.
	Fix *Fix `json:"fix,omitempty"`
	// Approximate marks a line that is only the nearest one that could be shown to matter.
	Approximate bool `json:"approximate,omitempty"`
	// Schema names the schema that gave the verdict.
	Schema string `json:"schema,omitempty"`
	// Excerpt is the source line, or empty when it could show a Secret value.
	Excerpt string `json:"excerpt,omitempty"`
	Status  Status `json:"status,omitempty"`
	// NewIn lists those of the targets in which a new finding is new.
	NewIn []string `json:"newIn,omitempty"`
	// Fingerprint identifies the finding across runs. Moving its line leaves it unchanged.
	Fingerprint string `json:"fingerprint"`
}

// Related is a line that takes part in a finding, such as the policy that refuses a resource.
type Related struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// Fix replaces the lines from Line to EndLine with as many others.
type Fix struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	EndLine int    `json:"endLine"`
	// Text is the new lines and Old those that they replace, both without the last line break.
	Text string `json:"text"`
	Old  string `json:"-"`
}

// Sort orders findings by place, so that the same input gives the same bytes.
func Sort(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(a.File, b.File),
			cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Column, b.Column),
			cmp.Compare(a.Rule, b.Rule),
			cmp.Compare(a.Message, b.Message),
		)
	})
}
