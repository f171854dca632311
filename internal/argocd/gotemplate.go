package argocd

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
)

// goTemplate is a Go template rewritten so that it cannot outrun its budget:
// each value that it reads is weighed, and each turn of a loop and each call of
// a defined template is paid for.
type goTemplate struct {
	*template.Template
	// functions names those it calls.
	functions []string
	// reads lists the parameters it reads, as keys from the top. An empty entry means all of them.
	reads [][]string
	// calls counts the defined templates entered during one execution.
	calls int
}

// The names of the functions that the rewriting adds. A template that spells one is refused by bind.
const (
	weighFunction = "_weigh"
	loopFunction  = "_loop"
	enterFunction = "_enter"
)

const maxTemplateCalls = 1000

func (t *templater) execute(text string, from row) (string, error) {
	compiled, err := t.compile(text)
	if err != nil {
		return "", err
	}
	if from.open && slices.ContainsFunc(compiled.reads, func(keys []string) bool { return !isKnown(from.params, keys) }) {
		return unknown, nil
	}
	params := from.params
	if slices.ContainsFunc(compiled.functions, changesMaps) {
		if _, err := t.weigh(params); err != nil {
			return "", err
		}
		params = fieldsAt(deepCopy(params, false)) // rows share their maps
	}
	compiled.calls = 0
	output := &meteredWriter{budget: &t.budget}
	if err := compiled.Execute(output, params); errors.Is(err, errLimit) {
		return "", t.exceeded
	} else if err != nil {
		return "", fmt.Errorf("the template fails: %s", withoutLocation(err))
	}
	return output.text.String(), nil
}

func changesMaps(function string) bool {
	return function == "set" || function == "unset" || isMerge(function)
}

func isMerge(function string) bool { return strings.Contains(strings.ToLower(function), "merge") }

func isKnown(params fields, keys []string) bool {
	var value any = params
	for _, key := range keys {
		object, _ := asFields(value)
		value = object[key]
	}
	return len(keys) > 0 && value != nil && !hasUnknown(value)
}

// withoutLocation drops text/template's account of where it was, since a finding has its own.
func withoutLocation(err error) string {
	text := regexp.MustCompile(`^template: [^ ]* (?:executing "[^"]*" )?`).ReplaceAllString(err.Error(), "")
	return strings.ReplaceAll(text, weighFunction+" ", "")
}

func (t *templater) compile(text string) (*goTemplate, error) {
	if compiled, found := t.compiled[text]; found {
		return compiled, nil
	}
	if _, err := t.weigh(text); err != nil {
		return nil, err
	}
	// Binding only the functions in use is far quicker than binding all of Sprig.
	main, trees := parse.New("main"), map[string]*parse.Tree{}
	main.Mode = parse.SkipFuncCheck
	if _, err := main.Parse(text, "", "", trees); err != nil {
		return nil, fmt.Errorf("the template does not parse: %s", withoutLocation(err))
	}
	compiled := &goTemplate{Template: template.New("main")}
	for name, tree := range trees {
		compiled.rewrite(tree.Root, name == "main")
		tree.Root.Nodes = slices.Insert(tree.Root.Nodes, 0, action(enterFunction))
		if _, err := compiled.AddParseTree(name, tree); err != nil {
			return nil, err
		}
	}
	functions, err := t.bind(compiled.functions)
	if err != nil {
		return nil, err
	}
	pay := func() (string, error) { return "", t.spend(stepSize + len(text)) }
	functions[loopFunction] = pay
	functions[enterFunction] = func() (string, error) {
		if compiled.calls++; compiled.calls > maxTemplateCalls {
			return "", t.exceed("its templates call each other more than %d times", maxTemplateCalls)
		}
		return pay()
	}
	functions[weighFunction] = func(value any) (any, error) {
		_, err := t.weigh(value)
		return value, err
	}
	compiled.Funcs(functions)
	for _, option := range t.options {
		if !slices.Contains([]string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}, option) {
			return nil, fmt.Errorf("goTemplateOptions has the unknown option %q; did you mean missingkey=error?", option)
		}
		compiled.Option(option)
	}
	if t.compiled == nil {
		t.compiled = map[string]*goTemplate{}
	}
	t.compiled[text] = compiled
	return compiled, nil
}

func call(function string, arguments ...parse.Node) *parse.PipeNode {
	command := &parse.CommandNode{NodeType: parse.NodeCommand, Args: append([]parse.Node{parse.NewIdentifier(function)}, arguments...)}
	return &parse.PipeNode{NodeType: parse.NodePipe, Cmds: []*parse.CommandNode{command}}
}

func action(function string) parse.Node {
	return &parse.ActionNode{NodeType: parse.NodeAction, Pipe: call(function)}
}

// rewrite meters a node and notes what it uses. atTop says that dot is still the parameters.
func (g *goTemplate) rewrite(node parse.Node, atTop bool) {
	branch := func(b *parse.BranchNode, keepsDot bool) {
		g.rewrite(b.Pipe, atTop)
		g.rewrite(b.List, atTop && keepsDot)
		if b.ElseList != nil {
			g.rewrite(b.ElseList, atTop)
		}
	}
	switch typed := node.(type) {
	case *parse.ListNode:
		for _, child := range typed.Nodes {
			g.rewrite(child, atTop)
		}
	case *parse.ActionNode:
		g.rewrite(typed.Pipe, atTop)
	case *parse.IfNode:
		branch(&typed.BranchNode, true)
	case *parse.WithNode:
		branch(&typed.BranchNode, false)
	case *parse.RangeNode:
		branch(&typed.BranchNode, false)
		typed.List.Nodes = slices.Insert(typed.List.Nodes, 0, action(loopFunction))
	case *parse.TemplateNode:
		if typed.Pipe != nil {
			g.rewrite(typed.Pipe, atTop)
		}
	case *parse.ChainNode:
		g.rewrite(typed.Node, atTop)
	case *parse.IdentifierNode:
		g.functions = append(g.functions, typed.Ident)
	case *parse.PipeNode:
		for position, command := range typed.Cmds {
			for i, operand := range command.Args {
				isMethodCall := i == 0 && (len(command.Args) > 1 || position > 0)
				if g.noteRead(operand, atTop) && !isMethodCall {
					command.Args[i] = call(weighFunction, operand)
				} else {
					g.rewrite(operand, atTop)
				}
			}
		}
	}
}

// noteRead reports whether an operand reads a value, and notes it if that is a parameter.
func (g *goTemplate) noteRead(operand parse.Node, atTop bool) bool {
	var keys []string
	switch typed := operand.(type) {
	case *parse.DotNode:
	case *parse.FieldNode:
		keys = typed.Ident
	case *parse.VariableNode:
		keys, atTop = typed.Ident[1:], typed.Ident[0] == "$"
	default:
		return false
	}
	if atTop {
		g.reads = append(g.reads, keys)
	}
	return true
}

type meteredWriter struct {
	*budget
	text strings.Builder
}

func (w *meteredWriter) Write(data []byte) (int, error) {
	if w.text.Len()+len(data) > maxValueSize {
		return 0, w.exceed("a template writes more than %d MiB", maxValueSize>>20)
	}
	if err := w.spend(len(data)); err != nil {
		return 0, err
	}
	return w.text.Write(data)
}
