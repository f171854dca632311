package finding

import (
	"encoding/json"
	"slices"
)

// Diff is what a change does to the clusters, and the JSON format of `kubevet diff`. It holds no Secret value.
type Diff struct {
	// Changes, Images and Risks are never nil.
	Changes []Change      `json:"changes"`
	Images  []ImageChange `json:"images"`
	Risks   []Risk        `json:"risks"`
	Charts  []ChartChange `json:"charts,omitempty"`
	// Folded counts the changes that are not listed one by one.
	Folded []Fold `json:"folded,omitempty"`
	// NotCompared names what did not render in the base or the head. Nothing of it is among the changes.
	NotCompared []Gap `json:"notCompared,omitempty"`
	// Failures holds those of the reasons that are faults or failures. Any entry makes `kubevet diff` exit with 2.
	Failures []string `json:"failures,omitempty"`
}

// IsEmpty reports whether nothing that was compared changes.
func (d *Diff) IsEmpty() bool { return d == nil || len(d.Changes)+len(d.Folded)+len(d.Charts) == 0 }

// ChangesAnything reports whether the diff has more than resources that move as they are.
func (d *Diff) ChangesAnything() bool {
	return d != nil && (len(d.Folded)+len(d.Charts) > 0 || slices.ContainsFunc(d.Changes, func(one Change) bool { return one.Action != Moved || len(one.Fields) > 0 }))
}

// Action is what happens to a resource or a field.
type Action string

// The actions. Moved is for resources, and Reordered for lists.
const (
	Added     Action = "added"
	Changed   Action = "changed"
	Removed   Action = "removed"
	Moved     Action = "moved"
	Reordered Action = "reordered"
)

// Change is the same change to resources of one kind and name, in any number of targets.
type Change struct {
	Action Action `json:"action"`
	// Resource has a namespace only if that is the same in all targets. A generated name is given without its hash.
	Resource Resource `json:"resource"`
	Targets  []string `json:"targets"`
	// From names the target that a moved resource was in.
	From   string  `json:"from,omitempty"`
	Fields []Field `json:"fields"`
	// Object is an added resource, without its namespace.
	Object json.RawMessage `json:"object,omitempty"`
	// Hunk shows the change as lines of YAML, each after a "+", a "-" or a space.
	Hunk []string `json:"-"`
}

// Field is a change inside a resource. A list's item is named by its key where it has one, as in containers[name=web].
type Field struct {
	Path   string `json:"path"`
	Action Action `json:"action"`
	// Before and After are absent for a Secret's data. For a reordered list they hold its keys.
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

// ImageChange is another tag or digest of an image. Before is empty for a new image, and After for one that goes.
type ImageChange struct {
	Image string `json:"image"`
	Versions
}

// ChartChange is another version of a chart.
type ChartChange struct {
	Chart string `json:"chart"`
	Versions
}

// Versions is a step from one version to another, in some targets.
type Versions struct {
	Before  string   `json:"before"`
	After   string   `json:"after"`
	Targets []string `json:"targets"`
}

// Risk is something that a reviewer should know before all else.
type Risk struct {
	Message string   `json:"message"`
	Targets []string `json:"targets"`
}

// Fold counts the fields that changed in one routine way, and the resources that they are in.
type Fold struct {
	What      string   `json:"what"`
	Fields    int      `json:"fields"`
	Resources int      `json:"resources"`
	Targets   []string `json:"targets"`
}
