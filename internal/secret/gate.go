package secret

import (
	"math/bits"
	"slices"
	"strings"
	"sync"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// longestPiece bounds the work at each byte of a text, however many values there are and however long.
// It also lets a value be recognised when a message has cut it short.
const longestPiece = 24

// Gate filters output. Teach it all that a run reads, in both revisions, before anything passes.
// The zero Gate is ready to use, and safe for concurrent use.
type Gate struct {
	mu sync.RWMutex
	// values holds whole values, and pieces what they are searched for by.
	values, pieces map[string]strength
	// lengths has, for the first bytes of the pieces, one bit for each length.
	lengths map[string]uint32
	// names holds the names of resources, which are public.
	names map[string]bool
}

// Text hides the credentials in a message, a path or a URL.
func (g *Gate) Text(text string) string { return g.hide(text, likely) }

// Finding filters a finding. If it is about a value, atFault is that value.
func (g *Gate) Finding(f *finding.Finding, atFault string) {
	if g.IsValue(atFault) {
		only := new(Gate)
		only.add(atFault, likely)
		f.Message = only.Text(f.Message)
	}
	f.Message, f.Path = g.Text(f.Message), g.Text(f.Path)
	if f.Resource != nil {
		resource := *f.Resource
		for _, field := range []*string{&resource.APIVersion, &resource.Kind, &resource.Namespace, &resource.Name} {
			*field = g.Text(*field)
		}
		f.Resource = &resource
	}
	f.Related = slices.Clone(f.Related)
	for i := range f.Related {
		f.Related[i].Message = g.Text(f.Related[i].Message)
	}
	if !g.PassesSource(f.Excerpt) {
		f.Excerpt = ""
	}
}

// PassesSource reports whether lines of the repository may be shown as they are.
func (g *Gate) PassesSource(text string) bool {
	// A line in flow style could hold a Secret that nothing renders.
	return g.hide(text, ordinary) == text && (!strings.Contains(text, "Secret") || !strings.Contains(text, "{"))
}

// Report filters what a report says besides its findings.
func (g *Gate) Report(r *finding.Report) {
	for _, texts := range [][]string{r.Failures, r.Notes, r.Loosened} {
		for i := range texts {
			texts[i] = g.Text(texts[i])
		}
	}
	for i, gap := range r.NotChecked {
		r.NotChecked[i].Target, r.NotChecked[i].Reason = g.Text(gap.Target), g.Text(gap.Reason)
	}
}

// Diff filters what a diff says besides its fields, which come from Object.
func (g *Gate) Diff(d *finding.Diff) {
	var texts []*string
	for i := range d.Changes {
		texts = append(texts, &d.Changes[i].Resource.Name, &d.Changes[i].Resource.Namespace)
	}
	for i := range d.Images {
		texts = append(texts, &d.Images[i].Image, &d.Images[i].Before, &d.Images[i].After)
	}
	for i := range d.Risks {
		texts = append(texts, &d.Risks[i].Message)
	}
	for i := range d.NotCompared {
		texts = append(texts, &d.NotCompared[i].Reason)
	}
	for i := range d.Failures {
		texts = append(texts, &d.Failures[i])
	}
	for _, text := range texts {
		*text = g.Text(*text)
	}
}

// PassesOn reports whether a field of an Application or a Flux resource holds values for its source.
func PassesOn(key string, field any) bool {
	return ListsParameters(key, field) ||
		slices.Contains([]string{"parameters", "values", "valuesObject", "patches", "substitute", "elements", "elementsYaml", "templatePatch"}, key)
}

// ListsParameters reports whether such a field is a list of names with values: Helm's, Jsonnet's or a plugin's.
func ListsParameters(key string, field any) bool {
	_, isList := field.([]any) // env is a common label too
	return isList && slices.Contains([]string{"parameters", "extVars", "tlas", "env"}, key)
}

// Object returns a copy of a resource that is fit to print. A Secret keeps only the keys of its data.
// To show a change, compare the resources themselves and print the fields of these copies.
func (g *Gate) Object(r *manifest.Resource) map[string]any {
	object := r.Object
	if Is(r) {
		object = mapValues(object, func(string, any) any { return Hidden })
	}
	copied, _ := g.copy(object, likely, PassesValues(r)).(map[string]any)
	return copied
}

func (g *Gate) copy(value any, weakest strength, passesValues bool) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, field := range value {
			inner := weakest
			if passesValues && PassesOn(key, field) {
				inner = ordinary
			}
			copied[g.Text(key)] = g.copy(field, inner, passesValues)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = g.copy(item, weakest, passesValues)
		}
		return copied
	}
	text := scalarText(value)
	if shown := g.hide(text, weakest); shown != text {
		return shown
	}
	return value
}

// IsValue reports whether a text is all of a value that is worth hiding.
func (g *Gate) IsValue(text string) bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	text = strings.TrimSpace(text)
	return g.values[text] > harmless && !g.names[text]
}

// hide replaces the passwords of URLs, and the values of at least some strength.
func (g *Gate) hide(text string, weakest strength) string {
	text = mapPasswords(text, func(string) string { return Hidden })
	g.mu.RLock()
	defer g.mu.RUnlock()
	var shown strings.Builder
	done := 0
	for start := 0; start+shortest <= len(text); start++ {
		end := g.match(text, start, weakest)
		if end <= done {
			continue
		}
		if start > done || done == 0 {
			shown.WriteString(text[done:start] + Hidden)
		}
		done = end
		// What stands between a whole piece and the place where a message was cut is more of the value.
		if rest := strings.Index(text[end:min(end+longestPiece+len("…"), len(text))], "…"); rest > 0 && end-start == longestPiece {
			done += rest
		}
	}
	if done == 0 {
		return text
	}
	return strings.ToValidUTF8(shown.String()+text[done:], "")
}

// match returns where the longest piece that starts at a place ends, or 0.
func (g *Gate) match(text string, start int, weakest strength) int {
	for lengths := g.lengths[text[start:start+shortest]]; lengths != 0; {
		length := bits.Len32(lengths) - 1
		lengths &^= 1 << length
		end := start + length
		if end > len(text) {
			continue
		}
		piece := text[start:end]
		level := g.pieces[piece]
		if level < weakest || level < certain && g.names[piece] {
			continue
		}
		// A short or plain value inside a longer word is there by chance.
		standsAlone := !joins(text, start) && !joins(text, end)
		if standsAlone || length == longestPiece || length >= 8 && level >= likely && looksRandom(piece, 6) {
			return end
		}
	}
	return 0
}

// joins reports whether a place is inside a word. The letter of an escape such as \n is no part of one.
func joins(text string, at int) bool {
	return at > 0 && at < len(text) && !isSeparator(rune(text[at-1])) && !isSeparator(rune(text[at])) && text[at] < 0x80 && (at < 2 || text[at-2] != '\\')
}
