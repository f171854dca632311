package argocd

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

// bind gives the named template functions, each made to pay for what it does.
func (t *templater) bind(names []string) (template.FuncMap, error) {
	bound := template.FuncMap{}
	if len(names) == 0 {
		return bound, nil
	}
	available := availableFunctions()
	// These built-in functions make nothing larger than their arguments.
	harmless := strings.Fields("and or not eq ne lt le gt ge len index call")
	for _, name := range slices.Sorted(slices.Values(names)) {
		if function, found := available[name]; found {
			bound[name] = t.metered(name, reflect.ValueOf(function))
		} else if !slices.Contains(harmless, name) {
			return nil, fmt.Errorf("the template does not parse: function %q not defined", name)
		}
	}
	return bound, nil
}

// availableFunctions is what Argo CD offers, with the built-in functions that need metering.
func availableFunctions() template.FuncMap {
	functions := sprig.TxtFuncMap()
	delete(functions, "env")
	delete(functions, "expandenv")
	delete(functions, "getHostByName")
	functions["print"], functions["printf"], functions["println"] = fmt.Sprint, fmt.Sprintf, fmt.Sprintln
	functions["html"], functions["js"], functions["urlquery"] = template.HTMLEscaper, template.JSEscaper, template.URLQueryEscaper
	functions["normalize"], functions["slugify"] = normalize, slugify
	functions["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	functions["fromYaml"], functions["fromYamlArray"] = fromYAML[fields], fromYAML[[]any]
	return functions
}

// unshared copies the maps that are to be merged into another. If they shared parts
// with it, it could come to contain itself in mid-call, and the merge would never end.
func unshared(sources reflect.Value) reflect.Value {
	copies := make([]fields, sources.Len())
	for i := range copies {
		copies[i] = fieldsAt(deepCopy(sources.Index(i).Interface(), false))
	}
	return reflect.ValueOf(copies)
}

// metered refuses a call that would cost too much, and pays for the result of any other.
func (t *templater) metered(name string, function reflect.Value) any {
	return reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
		// text/template turns a function's panic into its error, and not every function can return one.
		must := func(err error) {
			if err != nil {
				panic(err)
			}
		}
		if time.Now().After(t.deadline) {
			must(t.exceed("its templates run for more than %s", maxTime))
		}
		if t.foresee(name, arguments) > maxWork/2 {
			must(t.exceed("%s would make or search too much text", name))
		}
		if isMerge(name) {
			arguments[1] = unshared(arguments[1])
		}
		invoke := function.Call
		if function.Type().IsVariadic() {
			invoke = function.CallSlice
		}
		results := invoke(arguments)
		_, err := t.weigh(results[0].Interface())
		must(err)
		must(t.spend(stepSize))
		return results
	}).Interface()
}

// foresee bounds the cost of the functions that can far outgrow their arguments.
func (t *templater) foresee(name string, arguments []reflect.Value) float64 {
	// A number counts by its value, anything else by its size.
	sizes := func() []float64 {
		sizes := []float64{1, 1}
		for _, argument := range arguments {
			if numbers, isNumbers := argument.Interface().([]int); isNumbers && name == "seq" {
				for _, number := range numbers {
					sizes = append(sizes, math.Abs(float64(number)))
				}
			} else if argument.CanInt() {
				sizes = append(sizes, math.Abs(float64(argument.Int())))
			} else {
				size, _ := t.weigh(argument.Interface()) // a limit passed here ends the next step
				sizes = append(sizes, float64(size))
			}
		}
		slices.Sort(sizes)
		slices.Reverse(sizes)
		return sizes
	}
	switch {
	case name == "printf":
		format, size := arguments[0].String(), sizes()[0]
		width := 1.0
		for _, verb := range regexp.MustCompile(`%[^a-zA-Z%]+`).FindAllString(format, -1) {
			for _, digits := range regexp.MustCompile(`\d+|\*`).FindAllString(verb, -1) {
				number, err := strconv.ParseFloat(digits, 64)
				if err != nil {
					number = 1e6 // the most that fmt takes from an argument
				}
				width = max(width, number)
			}
		}
		return float64(strings.Count(format, "%")) * (size + width*size/nodeSize)
	case name == "seq" || strings.HasPrefix(name, "until") || strings.HasPrefix(name, "rand") && name != "randInt":
		return sizes()[0] * 4 * nodeSize
	case name == "uniq" || name == "mustUniq":
		return math.Pow(sizes()[0]/nodeSize, 2)
	case slices.Contains([]string{"repeat", "indent", "nindent", "replace", "join", "wrapWith", "without", "mustWithout"}, name) || strings.Contains(name, "egex"):
		largest := sizes()
		return largest[0] * largest[1]
	}
	return 0
}

func fromYAML[T any](text string) (T, error) {
	parsed, err := parseYAML([]byte(text))
	value, fits := withFloats(parsed).(T)
	if err == nil && parsed != nil && !fits {
		err = errors.New("the YAML has another shape")
	}
	return value, err
}

// normalize turns text into a DNS subdomain name.
func normalize(text string) string {
	name := strings.Map(func(r rune) rune {
		if r == '.' || 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(text))
	return strings.Trim(name[:min(len(name), 253)], "-.")
}

// slugify takes an optional length, an optional "cut between words" and, last, the text.
func slugify(arguments ...any) (string, error) {
	length, keepWords, text, fits := 50, true, "", true
	for i, argument := range arguments {
		switch i {
		case len(arguments) - 1:
			text, fits = argument.(string)
		case 0:
			length, fits = argument.(int)
		case 1:
			keepWords, fits = argument.(bool)
		}
		if !fits {
			return "", errors.New("it takes a length, a boolean and a string")
		}
	}
	slug := strings.Join(strings.FieldsFunc(normalize(text), func(r rune) bool { return r == '-' || r == '.' }), "-")
	if length <= 0 || len(slug) <= length {
		return slug, nil
	}
	if boundary := strings.LastIndexByte(slug[:length+1], '-'); keepWords && boundary >= 0 {
		return slug[:boundary], nil
	}
	return slug[:length], nil
}
