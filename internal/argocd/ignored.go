package argocd

import (
	"regexp"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
)

// ignoredBy reads an Application's ignoreDifferences.
func ignoredBy(application fields) (all []deploy.Ignored) {
	for _, entry := range listAt(application, "spec", "ignoreDifferences") {
		one := deploy.Ignored{Group: textAt(entry, "group"), Kind: textAt(entry, "kind"), Namespace: known(textAt(entry, "namespace")), Name: known(textAt(entry, "name"))}
		for _, pointer := range textsAt(entry, "jsonPointers") {
			if steps := strings.Split(pointer, "/"); len(steps) > 1 && steps[0] == "" {
				for i := range steps {
					steps[i] = pointerEscapes.Replace(steps[i])
				}
				one.Fields = append(one.Fields, steps[1:])
			}
		}
		for _, expression := range textsAt(entry, "jqPathExpressions") {
			one.Fields = append(one.Fields, jqSteps(expression))
		}
		all = append(all, one)
	}
	return all
}

var (
	pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")
	// jqStep is .name, ."name", ["name"], [0], [] or a select with at most one level of calls in it.
	jqStep = regexp.MustCompile(`^[\s|?]*(?:\.(\w+)|\."([^"]*)"|\.?\["([^"]*)"\]|\.?\[(\d+)\]|\.?(\[\])|select\((?:[^()]|\([^()]*\))*\))`)
)

// jqSteps returns a path that takes in all that a jq expression selects. It passes over conditions, and stops at what is no step.
func jqSteps(expression string) (steps []string) {
	for {
		match := jqStep.FindStringSubmatch(expression)
		if match == nil {
			return steps
		}
		if step := strings.Join(match[1:], ""); step != "" {
			steps = append(steps, step)
		}
		expression = expression[len(match[0]):]
	}
}
