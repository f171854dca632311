package manifest

import "github.com/kubevet/kubevet/internal/finding"

// Problem is something wrong, as a parser, a renderer or a rule sees it. Package
// trace gives it a line, which makes it a finding.
type Problem struct {
	Severity finding.Severity
	Rule     finding.Rule
	Message  string
	// Place holds as much of the source position as is known.
	finding.Place
	// Path is the field at fault, or where an absent one belongs. For a chart that does not render it is a value's.
	Path Path
	// AtKey is set when the key is at fault, not its value.
	AtKey bool
	// Clue is text that tells what a failure is about: a kustomization's entry, a URL, an Application's
	// folder, or all that the tool said. With a Line and no File, it is the inline values that have
	// that line. It may quote a Secret, so it is never shown.
	Clue string
	// Schema names the schema that gave the verdict.
	Schema string
	// Related holds the other ends of a problem between resources.
	Related []Reference
	// At, if set, is the field of another resource where the problem lies. However many resources have it, it is one finding.
	At *Reference
	// Cause, if set, is equal for the problems that one missing thing gives, which are reported as one.
	Cause string
	// Correction is the zero one unless it is certain what was meant.
	Correction Correction
	// Unfinished says that kubevet could not do its work, as when a download fails. The run exits with 2.
	Unfinished bool
}

func (p *Problem) Error() string { return p.Message }

// In returns the problem with its position in the named file.
func (p Problem) In(file string) Problem {
	p.File = file
	return p
}

// Reference is a field of a resource in the named target, with what it has to do with a problem.
// Without an Item it is another field of the resource at fault.
type Reference struct {
	Item    Item
	Target  string
	Path    Path
	Message string
	// AtKey refers to the key, not its value.
	AtKey bool
	// IsRemoved says that the resource is in the base of a change only.
	IsRemoved bool
}
