package argocd

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
)

func (t *templater) execute(text string, in row) (string, error) {
	compiled, err := t.compile(text)
	if err != nil {
		return "", err
	}
	if in.from.Open && readsUnknown(compiled.Root, in.params, true) {
		return unknown, nil
	}
	var output strings.Builder
	// Rows share their maps, and a template may change them.
	if err := compiled.Execute(&output, deepCopy(in.params, false)); err != nil {
		return "", fmt.Errorf("the template fails: %s", withoutLocation(err))
	}
	return output.String(), nil
}

// withoutLocation drops text/template's account of where it was, since a finding has its own.
func withoutLocation(err error) string {
	return regexp.MustCompile(`^template: [^ ]* (?:executing "[^"]*" )?`).ReplaceAllString(err.Error(), "")
}

func (t *templater) compile(text string) (*template.Template, error) {
	if compiled, found := t.compiled[text]; found {
		return compiled, nil
	}
	compiled, err := template.New("main").Funcs(functions()).Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", errSyntax, withoutLocation(err))
	}
	for _, option := range t.options {
		if !slices.Contains([]string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}, option) {
			return nil, fmt.Errorf("goTemplateOptions has the unknown option %q; did you mean missingkey=error?", option)
		}
		compiled.Option(option)
	}
	t.compiled[text] = compiled
	return compiled, nil
}

// readsUnknown reports whether a template reads a parameter that is not known. atTop says that dot is still the parameters.
func readsUnknown(node parse.Node, params fields, atTop bool) bool {
	reads := func(child parse.Node) bool { return readsUnknown(child, params, atTop) }
	branch := func(b *parse.BranchNode, keepsDot bool) bool {
		return reads(b.Pipe) || readsUnknown(b.List, params, atTop && keepsDot) || b.ElseList != nil && reads(b.ElseList)
	}
	switch typed := node.(type) {
	case *parse.ListNode:
		return slices.ContainsFunc(typed.Nodes, reads)
	case *parse.ActionNode:
		return reads(typed.Pipe)
	case *parse.IfNode:
		return branch(&typed.BranchNode, true)
	case *parse.WithNode:
		return branch(&typed.BranchNode, false)
	case *parse.RangeNode:
		return branch(&typed.BranchNode, false)
	case *parse.TemplateNode:
		return typed.Pipe != nil && reads(typed.Pipe)
	case *parse.ChainNode:
		return reads(typed.Node)
	case *parse.PipeNode:
		return slices.ContainsFunc(typed.Cmds, func(command *parse.CommandNode) bool { return slices.ContainsFunc(command.Args, reads) })
	case *parse.DotNode:
		return atTop
	case *parse.FieldNode:
		return atTop && !isKnown(params, typed.Ident)
	case *parse.VariableNode:
		return typed.Ident[0] == "$" && !isKnown(params, typed.Ident[1:])
	}
	return false
}

func isKnown(params fields, keys []string) bool {
	var value any = params
	for _, key := range keys {
		object, _ := asFields(value)
		value = object[key]
	}
	return len(keys) > 0 && value != nil && !hasUnknown(value)
}
