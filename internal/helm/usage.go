package helm

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kubevet/kubevet/internal/manifest"
)

// valuesName is the field under which templates find the values.
const valuesName = "Values"

// usage is what a chart and its subcharts could do with values, in any branch of their templates.
// It knows a value only by its last key, so it takes some for used that are not, and never the reverse.
type usage struct {
	// named holds every word that could name a key.
	named map[string]bool
	// fixed holds the lines of the templates' own text, without their indentation.
	fixed map[string]bool
	// whole holds the values that are printed or ranged over, and indexed those that are asked for
	// a computed key. Anything below either may matter, though no template names it.
	whole, indexed map[string]bool
	// fields lists the names that follow each name after a dot.
	fields map[string][]string
	// sources lists what each variable, key of a dict and template's argument may stand for.
	sources map[string][]string
}

func usageOf(root *chart.Chart, given map[string]any) *usage {
	u := &usage{named: map[string]bool{}, fixed: map[string]bool{}, whole: map[string]bool{}, indexed: map[string]bool{}, fields: map[string][]string{}, sources: map[string][]string{}}
	u.addChart(root)
	u.addValues(given)
	for _, marked := range []map[string]bool{u.whole, u.indexed} {
		for open := slices.Collect(maps.Keys(marked)); len(open) > 0; open = open[1:] {
			for _, source := range u.sources[open[0]] {
				if !marked[source] {
					marked[source], open = true, append(open, source)
				}
			}
		}
	}
	return u
}

func (u *usage) addChart(c *chart.Chart) {
	for _, file := range slices.Concat(c.Templates, c.Files) {
		// Any other file can be handed to tpl, but most that have braces are dashboards and documents.
		if text := string(file.Data); strings.HasPrefix(file.Name, "templates/") || strings.Contains(text, "."+valuesName) && !strings.Contains(file.Name, "README") {
			u.addTemplate(text)
		}
	}
	var schema any
	if json.Unmarshal(c.Schema, &schema) == nil {
		u.addSchema(schema)
	}
	for _, dependency := range c.Metadata.Dependencies {
		mark(u.named, wordsIn(dependency.Condition))
		if len(dependency.ImportValues) > 0 {
			mark(u.whole, append(wordsIn(fmt.Sprint(dependency.ImportValues)), "exports"))
		}
	}
	u.addValues(c.Values)
	for _, sub := range c.Dependencies() {
		u.addChart(sub)
	}
}

func (u *usage) addSchema(schema any) {
	mark(u.named, slices.Collect(maps.Keys(manifest.Get[map[string]any](schema, "properties"))))
	for _, inner := range childrenOf(schema) {
		u.addSchema(inner)
	}
}

// addValues takes each string for a template that tpl runs, or for a key that index looks up.
func (u *usage) addValues(value any) {
	if text, isText := value.(string); isText && strings.Contains(text, "{{") {
		u.addTemplate(text)
	} else if isText {
		u.named[text] = true
	}
	for _, inner := range childrenOf(value) {
		u.addValues(inner)
	}
}

func childrenOf(value any) []any {
	return slices.AppendSeq(slices.Clip(manifest.Get[[]any](value)), maps.Values(asMap(value)))
}

var word = regexp.MustCompile(`[\w-]+`)

func wordsIn(text string) []string { return word.FindAllString(text, -1) }

func mark(set map[string]bool, names []string) {
	for _, name := range names {
		set[name] = true
	}
}

func (u *usage) addTemplate(text string) {
	trees, tree := map[string]*parse.Tree{}, parse.New("")
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", trees); err != nil {
		return // Helm cannot run it either
	}
	for name, tree := range trees {
		u.walk(tree.Root, place{dot: []string{argumentOf(name)}, top: argumentOf(name), variables: map[string][]string{}})
	}
}

// argumentOf names what a template is called with, in a way that no key is named.
func argumentOf(template string) string { return "\x00" + template }

// place is what the dot, $ and the variables may stand for at some point of a template.
type place struct {
	dot       []string
	top       string
	variables map[string][]string
}

func (u *usage) walk(list *parse.ListNode, at place) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		inner := at
		var branch *parse.BranchNode
		switch node := node.(type) {
		case *parse.TextNode:
			for line := range strings.Lines(string(node.Text)) {
				u.fixed[strings.TrimSpace(line)] = true
			}
		case *parse.ActionNode:
			if printed := u.evaluate(node.Pipe, at); len(node.Pipe.Decl) == 0 {
				mark(u.whole, printed)
			}
		case *parse.TemplateNode:
			if node.Pipe != nil {
				u.pass(u.evaluate(node.Pipe, at), argumentOf(node.Name))
			}
		case *parse.IfNode:
			branch = &node.BranchNode
			u.evaluate(node.Pipe, at)
		case *parse.WithNode:
			branch, inner.dot = &node.BranchNode, u.evaluate(node.Pipe, at)
		case *parse.RangeNode:
			branch, inner.dot = &node.BranchNode, u.evaluate(node.Pipe, at)
			mark(u.whole, inner.dot)
		}
		if branch != nil {
			u.walk(branch.List, inner)
			u.walk(branch.ElseList, at)
		}
	}
}

func (u *usage) pass(values []string, to string) { u.sources[to] = append(u.sources[to], values...) }

// evaluate notes what an expression names, and returns the values that it may give.
func (u *usage) evaluate(node parse.Node, at place) (values []string) {
	switch node := node.(type) {
	case *parse.PipeNode:
		for _, command := range node.Cmds {
			values = u.call(command, values, at)
		}
		values = slices.Compact(slices.Sorted(slices.Values(values)))
		for _, variable := range node.Decl {
			at.variables[variable.Ident[0]] = slices.Concat(at.variables[variable.Ident[0]], values)
		}
	case *parse.DotNode:
		return at.dot
	case *parse.FieldNode:
		return u.follow(at.dot, node.Ident)
	case *parse.ChainNode:
		return u.follow(u.evaluate(node.Node, at), node.Field)
	case *parse.VariableNode:
		if node.Ident[0] == "$" {
			return u.follow([]string{at.top}, node.Ident[1:])
		}
		return u.follow(at.variables[node.Ident[0]], node.Ident[1:])
	case *parse.StringNode:
		if mark(u.named, append(wordsIn(node.Text), node.Text)); strings.Contains(node.Text, "{{") {
			u.addTemplate(node.Text)
		}
	}
	return values
}

func (u *usage) follow(values, keys []string) []string {
	for _, key := range keys {
		if key == "AsMap" { // a method of .Values that gives the same
			continue
		}
		for _, parent := range values {
			u.fields[parent] = append(u.fields[parent], key)
		}
		u.named[key], values = true, []string{key}
	}
	return values
}

// call follows values through one command, to which an earlier one may have piped some.
func (u *usage) call(command *parse.CommandNode, piped []string, at place) []string {
	arguments := make([][]string, len(command.Args))
	for i, argument := range command.Args {
		arguments[i] = u.evaluate(argument, at)
	}
	all := append(slices.Concat(arguments...), piped...)
	function, isCall := command.Args[0].(*parse.IdentifierNode)
	if !isCall {
		return all
	}
	literal := func(i int) (string, bool) {
		if text, isText := command.Args[min(i, len(command.Args)-1)].(*parse.StringNode); isText {
			return text.Text, true
		}
		return "", false
	}
	switch function.Ident {
	case "and", "or", "default", "coalesce", "ternary", "required", "deepCopy", "mustDeepCopy", "omit", "pick", "unset",
		"merge", "mustMerge", "mergeOverwrite", "mustMergeOverwrite":
		return all
	case "not", "empty", "hasKey", "kindIs", "kindOf", "typeIs", "typeOf", "eq", "ne":
		return nil
	case "index", "get":
		values := all
		for i := 2; i < len(command.Args); i++ {
			if key, isLiteral := literal(i); isLiteral {
				values = u.follow(values, []string{key})
			} else {
				mark(u.indexed, values)
				values = nil
			}
		}
		return values
	case "include":
		if name, isLiteral := literal(1); isLiteral {
			u.pass(all, argumentOf(name))
			return nil
		}
	case "dict":
		var values []string
		for i, value := range append(arguments, piped) {
			if key, isLiteral := literal(max(0, i-1)); isLiteral && i%2 == 0 {
				u.pass(value, key)
				values = append(values, key)
			} else {
				mark(u.whole, value)
			}
		}
		return values
	}
	mark(u.whole, all)
	return nil
}
