package trace

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
)

// candidate is a piece of source text that could have become the field.
type candidate struct {
	file string
	manifest.Position
	// needle is the text at that place which would show in the field.
	needle string
	// entry is nil in files that are not YAML.
	entry *entry
	// score ranks it, and order, its layer's number, breaks ties.
	score, order int
	// isWhole says that it accounts for all of the fault, not just some of the text.
	isWhole bool
}

// How well a candidate fits, before the details of its place are weighed.
const (
	fitsField    = 1000 // the same field of the same kind, or a setting for that field
	fitsTemplate = 900
	fitsPart     = 600 // it is a part of the text
	fitsAnywhere = 300 // the same text elsewhere, which a replacement or a reference may have copied
)

// fieldSearch is one question on its way to an answer.
type fieldSearch struct {
	Question
	answer *Answer
	// at is the field looked for, which exists. seeksKey says to look for its key, else its value.
	at       manifest.Path
	seeksKey bool
	// text is that key or value.
	text       string
	candidates []candidate
	// confirmed is the candidate shown to be the source.
	confirmed *candidate
}

func (s *targetSources) startSearch(question Question, answer *Answer) *fieldSearch {
	reached, steps := question.Path.Follow(question.Item.Object)
	q := &fieldSearch{Question: question, answer: answer, at: question.Path[:steps]}
	isAbsent := steps < len(question.Path)
	text, isScalar := scalarText(reached)
	switch {
	case !isAbsent && isScalar && text != "" && (!question.AtKey || lastStep(q.at).IsIndex):
		q.text = text
	case !isAbsent && steps > 0 && !lastStep(q.at).IsIndex:
		q.seeksKey, q.text = true, lastStep(q.at).Key
	default:
		// Marking a container would break the build, so its content has to tell.
		if q.confirmed = s.container(q); q.confirmed != nil {
			return q
		}
		q.chooseInnerField(reached)
	}
	if q.text != "" {
		q.candidates = s.candidates(q)
	}
	if isOnly := len(q.candidates) == 1 && !s.inputs.UsesHelm; (isOnly || q.IsMinor && len(q.candidates) > 0) && q.candidates[0].score >= fitsField {
		q.confirmed = &q.candidates[0]
	}
	return q
}

// chooseInnerField turns a question about a map into one about something that stands for it.
func (q *fieldSearch) chooseInnerField(container any) {
	fields, _ := container.(map[string]any)
	if len(q.at) > 0 && !lastStep(q.at).IsIndex {
		q.seeksKey, q.text = true, lastStep(q.at).Key
		return
	}
	for _, key := range append([]string{"kind", "name"}, slices.Sorted(maps.Keys(fields))...) {
		if text, isScalar := scalarText(fields[key]); isScalar && text != "" {
			q.at, q.text = q.at.Key(key), text
			return
		}
	}
}

func scalarText(value any) (string, bool) {
	switch value.(type) {
	case string, bool, int64, float64:
		return fmt.Sprint(value), true
	}
	return "", false
}

func lastStep(p manifest.Path) manifest.Step {
	if len(p) == 0 {
		return manifest.Step{}
	}
	return p[len(p)-1]
}

func (s *targetSources) candidates(q *fieldSearch) []candidate {
	found := s.gather(q, q.consider)
	found = append(found, s.inText(q)...)
	if !q.seeksKey && !slices.ContainsFunc(found, func(c candidate) bool { return c.isWhole }) {
		found = append(found, s.inAnyField(q)...)
	}
	rank(found)
	return found
}

func rank(candidates []candidate) {
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.order, a.order))
	})
}

func (s *entry) asKey(needle string, score int) candidate {
	return candidate{file: s.file, Position: s.keyAt, needle: needle, entry: s, score: score, isWhole: true}
}

func (s *entry) asValue(needle string, score int, isWhole bool) candidate {
	return candidate{file: s.file, Position: s.valueAt, needle: needle, entry: s, score: score, isWhole: isWhole}
}

func (q *fieldSearch) consider(at *entry) (candidate, bool) {
	var score int
	isField := at.role == kustomize.Manifests || at.role == kustomize.Patch
	switch {
	case isField && at.hasShape(q.at) && (at.role == kustomize.Patch || at.kind == q.Item.Kind):
		score = q.resourceScore(at)
	case at.role == kustomize.Settings && q.isSetBy(at.path()):
		score = q.pathScore(at.path())
	case at.role == kustomize.Values && (at.step.Key == q.text || at.text() != ""):
		score = q.pathScore(at.path())
	default:
		return candidate{}, false
	}
	written := at.text()
	switch {
	case q.seeksKey && at.step.Key == q.text:
		return at.asKey(q.text, fitsField+score), true
	case !q.seeksKey && holds(at.value, q.text):
		return at.asValue(written, fitsField+score, true), true
	case !q.seeksKey && strings.Contains(asHelmPrints(at.value), "e+") && strings.Contains(q.text, asHelmPrints(at.value)):
		return at.asValue(written, fitsField+score, true), true
	case !isField && hasWord(written, q.text): // KEY=value, or a.b.key
		return at.asValue(q.text, fitsPart+score, true), true
	case !q.seeksKey && len(written) > 1 && strings.Contains(q.text, written):
		// Of the parts of a bad name, the one with odd characters is to blame.
		if hasOddCharacter(written) {
			return at.asValue(written, fitsPart+200+score+len(written), true), true
		}
		return at.asValue(written, fitsPart+score+min(len(written), 100), false), true
	}
	return candidate{}, false
}

// hasOddCharacter reports whether text has a character that a resource's name may not.
func hasOddCharacter(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789-.", r) })
}

// hasWord reports whether word stands in text, and not as part of a longer word.
func hasWord(text, word string) bool { return wordIndex(text, word) >= 0 }

func wordIndex(text, word string) int {
	isLetter := func(i int) bool {
		return i >= 0 && i < len(text) && (text[i] == '_' || text[i] >= '0' && text[i] <= '9' || text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z')
	}
	for from := 0; word != ""; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			break
		}
		if i += from; !isLetter(i-1) && !isLetter(i+len(word)) {
			return i
		}
		from = i + 1
	}
	return -1
}

// gather collects the candidates in the resource's own document and in all that can
// change it. Other resources of its kind count only if that document has none.
func (s *targetSources) gather(q *fieldSearch, consider func(*entry) (candidate, bool)) []candidate {
	search := func(wanted func(layer, *section) bool) (found []candidate) {
		for order, at := range s.entries(wanted) {
			if c, fits := consider(at); fits {
				c.order = order
				found = append(found, c)
			}
		}
		return found
	}
	// Prefixes and suffixes lengthen a name, so the longest that is part of it is the resource's own.
	ownLength := func(c candidate) int {
		if c.entry.role != kustomize.Manifests || !strings.Contains(q.Item.Name, c.entry.name) {
			return -1
		}
		return len(c.entry.name)
	}
	found, longest := search(mayMake(q.Item.Kind, q.Item.Name)), -1
	for _, c := range found {
		longest = max(longest, ownLength(c))
	}
	if longest < 0 {
		return search(ofKind(q.Item.Kind))
	}
	found = slices.DeleteFunc(found, func(c candidate) bool { return c.entry.role == kustomize.Manifests && ownLength(c) < longest })
	return s.withoutNamesakes(q.Item, found)
}

// inAnyField finds the value in any field of any resource, or in a generator's literal.
func (s *targetSources) inAnyField(q *fieldSearch) []candidate {
	var found []candidate
	for order, at := range s.entries(mentioning(q.text)) {
		needle := at.text()
		if _, literal, _ := strings.Cut(needle, "="); at.role == kustomize.Settings && strings.Trim(literal, `"'`) == q.text {
			needle = q.text
		} else if !holds(at.value, q.text) {
			continue
		}
		c := at.asValue(needle, fitsAnywhere+q.pathScore(at.path()), true)
		c.order = order
		found = append(found, c)
	}
	return found
}

// inText searches the sources that are not YAML: templates, and the files that generators read.
func (s *targetSources) inText(q *fieldSearch) []candidate {
	var found []candidate
	column := q.Item.Locate(q.at, true).Column
	search := func(file string, score int) {
		text := s.text(file)
		if !bytes.Contains(text, []byte(q.text)) {
			return
		}
		for i, line := range strings.Split(string(text), "\n") {
			at := wordIndex(line, q.text)
			if at < 0 || q.seeksKey && !strings.ContainsAny(line[at+len(q.text):min(len(line), at+len(q.text)+2)], ":=") {
				continue
			}
			c := candidate{file: file, Line: i + 1, Column: at + 1, needle: q.text, score: score, isWhole: true}
			if key := wordIndex(line, lastStep(q.at).Key); key >= 0 {
				c.score += 20
				if key+1 == column {
					c.score += 20
				}
			}
			found = append(found, c)
		}
	}
	for _, file := range s.trail.Templates {
		switch {
		case file == q.Item.Template:
			search(file, fitsTemplate)
		case strings.HasPrefix(path.Base(file), "_"):
			search(file, fitsTemplate-100)
		case q.Item.Template == "" && bytes.Contains(s.text(file), []byte(q.Item.Kind)): // kustomize has lost the template's name
			search(file, fitsTemplate-50)
		}
	}
	if strings.Contains(q.Item.Template, "crds/") && !slices.Contains(s.trail.Templates, q.Item.Template) {
		search(q.Item.Template, fitsTemplate)
	}
	for _, one := range s.layers {
		if (one.Role == kustomize.Data || one.Role == kustomize.SecretData) && len(found) == 0 {
			search(one.Name, fitsAnywhere)
		}
	}
	return found
}

// container finds the source of a map or list item that lacks a field or is wrong as a whole.
func (s *targetSources) container(q *fieldSearch) *candidate {
	at := q.at
	if len(at) == 0 {
		at = manifest.Keys("kind")
	}
	found := s.gather(q, func(one *entry) (candidate, bool) {
		removesIt := one.removes && len(q.Path) > len(q.at) && one.hasShape(q.Path[:len(q.at)+1])
		isField := one.role == kustomize.Patch || one.role == kustomize.Manifests && one.kind == q.Item.Kind
		if !isField || !removesIt && !one.hasShape(at) {
			return candidate{}, false
		}
		c := one.asKey("", q.resourceScore(one))
		if removesIt && c.score >= 0 {
			c.score += fitsField
		} else if one.role == kustomize.Manifests && strings.Contains(q.Item.Name, one.name) {
			c.score += 5
		}
		return c, true
	})
	for i := range found {
		found[i].order *= -1 // the layer that made it, not one that added to it
	}
	rank(found)
	if len(found) == 0 || found[0].score < 0 || found[0].score == 0 && s.inputs.UsesHelm {
		return nil
	}
	return &found[0]
}
