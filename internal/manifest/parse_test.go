package manifest_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

var scalars = strings.Fields(`a web y n Yes off ON true False ~ null Null 0 -0 7 +7 -12 0755 0o17 089 0x1F 0b101 1_000 1.0 1.10 -.5 1e3 1.5e-7 1E+30
	9223372036854775807 18446744073709551615 99999999999999999999 12:30 2024-01-02 2024-01-02T03:04:05Z = 1.2.3 10Mi 0. +.5e1 1__0 größe
	"on" 'yes' "1.10" "" !!str·on !!str·7 !!float·3 !!int·"5" !!bool·"true" !!binary·aGk= !custom·on !custom·7`)

// randomValue writes flow YAML with the scalars, anchors and merges on which YAML readers differ.
func randomValue(random *rand.Rand, depth int, anchors *[]string) string {
	scalar := func() string { return strings.ReplaceAll(scalars[random.IntN(len(scalars))], "·", " ") }
	var parts []string
	switch choice := random.IntN(6); {
	case depth > 0 && (depth > 3 || choice < 3):
		return scalar()
	case depth > 0 && choice == 3:
		for range random.IntN(4) {
			parts = append(parts, randomValue(random, depth+1, anchors))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	for range 1 + random.IntN(4) {
		if len(*anchors) > 0 && random.IntN(4) == 0 {
			pick := func() string { return "*" + (*anchors)[random.IntN(len(*anchors))] }
			parts = append(parts, "<<: "+[]string{pick(), "[" + pick() + " , " + pick() + " ]"}[random.IntN(2)]+" ")
			continue
		}
		key := []string{"a", "b", "c", "on", "n", "7", "0x10", "1.5", "2024-01-02"}[random.IntN(9)]
		parts = append(parts, key+": "+randomValue(random, depth+1, anchors))
	}
	*anchors = append(*anchors, fmt.Sprint("m", len(*anchors)))
	return "&" + (*anchors)[len(*anchors)-1] + " {" + strings.Join(parts, ", ") + "}"
}

func asKubectlReads(text []byte) (value any, err error) {
	data, err := yaml.YAMLToJSON(text)
	if err == nil {
		err = kjson.UnmarshalCaseSensitivePreserveInts(data, &value)
	}
	return value, err
}

func TestValuesAreThoseThatKubectlReads(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		text := []byte(randomValue(random, 0, new([]string)))
		want, err := asKubectlReads(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if got := manifest.Parse(text); len(got) != 1 || !reflect.DeepEqual(got[0].Value, want) {
			t.Fatalf("%s\n got %#v\nwant %#v", text, got, want)
		}
	}
}

const service = "apiVersion: v1\nkind: Service\nmetadata:\n  name: größe\nspec:\n  ports:\n  - port: eighty\n"

func TestTheWayAFileIsSavedDoesNotMatter(t *testing.T) {
	clean := "# one\n---\n" + service + "--- # two\n" + service
	encode := func(endianness unicode.Endianness) string {
		text, err := unicode.UTF16(endianness, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"clean": clean, "bom": "\ufeff" + clean, "crlf": strings.ReplaceAll(clean, "\n", "\r\n"), "crcrlf": strings.ReplaceAll(clean, "\n", "\r\r\n"),
		"utf-16le": encode(unicode.LittleEndian), "utf-16be": encode(unicode.BigEndian),
		"no final newline": strings.TrimSpace(clean), "directive": strings.Replace(clean, "# one", "%YAML 1.1", 1),
	} {
		var got []string
		for _, document := range manifest.Parse([]byte(text)) {
			for _, resource := range document.Resources() {
				got = append(got, fmt.Sprint(resource.Name, resource.Locate(manifest.Keys("spec", "ports").Index(0).Key("port"), false)))
			}
		}
		if want := []string{"größe{9 11}", "größe{17 11}"}; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestLinesAreCountedAsGitCountsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	breaks := []string{"\n", "\n", "\r\n", "\r", "\r\r\n", "\n\r", "\u0085", "\u2028", "\u2029"}
	entries := []string{"KEY: größe", "KEY:", "KEY: 'one|  two'", "KEY: >|  one|  two", "# größe|KEY: [a,|  b]", "KEY:|-|- a:|  b: 1", "---|KEY: 1"}
	for range 500 {
		text, want := "", map[string]manifest.Position{}
		for i := range 8 {
			key := fmt.Sprint("key", i)
			for line := range strings.SplitSeq(strings.Replace(entries[random.IntN(len(entries))], "KEY", key, 1), "|") {
				if strings.HasPrefix(line, key) {
					want[key] = manifest.Position{Line: 1 + strings.Count(text, "\n"), Column: 1 + len([]rune(text[strings.LastIndex(text, "\n")+1:]))}
				}
				text += line + breaks[random.IntN(len(breaks))]
			}
		}
		got := map[string]manifest.Position{}
		for _, document := range manifest.Parse([]byte(text)) {
			for _, resource := range document.Resources() {
				for key := range resource.Object {
					got[key] = resource.Locate(manifest.Keys(key), true)
				}
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%q\n got %v\nwant %v", text, got, want)
		}
	}
}

func TestTooManyNodesAreRefusedBeforeTheyAreBuilt(t *testing.T) {
	const many = 3 * manifest.MaxNodes
	for name, text := range map[string]string{
		"flow list":  "a: [" + strings.Repeat("1,", many) + "1]",
		"flow keys":  "a: {" + strings.Repeat("k,", many) + "k}",
		"block list": "a:\n" + strings.Repeat("-\n", many),
		"block keys": strings.Repeat("?\n", many),
		"JSON":       `{"a": [` + strings.Repeat("1,", many) + "1]}",
	} {
		data := []byte("before: 1\n---\n" + text + "\n---\nafter: 1\n")
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		documents := manifest.Parse(data)
		runtime.ReadMemStats(&after)
		if len(documents) != 3 || documents[1].Broken == nil || documents[1].Broken.Rule != finding.Limit || documents[1].Broken.Line != 2 || documents[2].Broken != nil {
			t.Errorf("%s: it is not the one document that is refused", name)
		}
		if allocations := after.Mallocs - before.Mallocs; allocations > many/100 {
			t.Errorf("%s: refusing it took %d allocations", name, allocations)
		}
	}
	// The limit is on one document, and kubectl takes JSON objects with nothing between them.
	object := `{"a": "` + strings.Repeat(",", manifest.MaxNodes/2) + `"}`
	if documents := manifest.Parse([]byte(strings.Repeat(object, 3))); len(documents) != 3 || documents[2].Broken != nil {
		t.Errorf("three large objects gave %d documents", len(documents))
	}
}

func TestFaults(t *testing.T) {
	for _, test := range []struct {
		name, text string
		rule       finding.Rule
		line       int
		message    string
	}{
		{"tab", "a:\n  b: 1\n\tc: 2\n", finding.Syntax, 3, "tab"},
		{"conflict", "a:\n<<<<<<< HEAD\n  b: 1\n=======\n  b: 2\n>>>>>>> topic\n", finding.Syntax, 2, "merge conflict"},
		{"second document", "a: 1\n---\nb: 1\nc: d: e\n", finding.Syntax, 4, "mapping values"},
		{"indentation", "a:\n  b:\n    c: 1\n    d: 2\n   e: 3\n", finding.Syntax, 5, "expected key"},
		{"list indentation", "a:\n  b:\n  - c: 1\n  - d: 2\n   e: 3\n", finding.Syntax, 5, "expected key"},
		{"doubled CR in a long text", "a: 1\r\r\nb: 1\r\r\nc: d: e\r\r\n#" + strings.Repeat("x", 1<<20), finding.Syntax, 3, "mapping values"},
		{"latin-1", "a: 1\nb: gr\xf6\xdfe\n", finding.Syntax, 2, "UTF-8"},
		{"braces", "a: 1\nb: {{ x }}\n", finding.Syntax, 2, "quote"},
		{"unknown alias", "a: 1\nb: *hunter2\n", finding.Syntax, 2, "quote"},
		{"own anchor", "a: &a\n  b: *a\n", finding.Limit, 2, "own anchor"},
		{"deep", "a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), finding.Limit, 1, "256"},
		{"many documents", strings.Repeat("---\na: 1\n", 10_001), finding.Limit, 20_001, "10000"},
	} {
		documents := manifest.Parse([]byte(test.text))
		fault := documents[len(documents)-1].Broken
		if fault == nil || fault.Rule != test.rule || fault.Line != test.line || !strings.Contains(fault.Message, test.message) || strings.Contains(fault.Message, "hunter2") {
			t.Errorf("%s: got %+v, want %s on line %d about %q", test.name, fault, test.rule, test.line, test.message)
		}
	}
}

func TestJSONThatYAMLRefuses(t *testing.T) {
	got := manifest.Parse([]byte("{\n\t\"a\": \"https:\\/\\/example.com \\ud83d\\ude00\",\n\t\"b\": \"\\\\/\"\n}\n{\"c\": 1}\n"))
	if want := map[string]any{"a": "https://example.com 😀", "b": `\/`}; len(got) != 2 || !reflect.DeepEqual(got[0].Value, want) {
		t.Fatalf("got %+v", got)
	}
	if at := got[1].Resources()[0].Locate(manifest.Keys("c"), false); at.Line != 5 {
		t.Errorf("the second object is at %v", at)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(service), "spec.ports")
	f.Add([]byte("a: &a {b: 1}\nc: {<<: *a, b: 2, b: 3}\n---\nkind: List\nitems: [{kind: A}]"), "c.b")
	f.Fuzz(func(t *testing.T, text []byte, keys string) {
		path := manifest.Keys(strings.Split(keys, ".")...).Index(0)
		for _, document := range manifest.Parse(text) {
			if document.Broken != nil && document.Broken.Line < 1 {
				t.Errorf("fault without a line: %+v", document.Broken)
			}
			for _, resource := range document.Resources() {
				if resource.Locate(path, false).Line < 1 {
					t.Errorf("%s has no line", path)
				}
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	text := []byte(strings.Repeat("---\n"+service, 100))
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		manifest.Parse(text)
	}
}
