package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/kubevet/kubevet/internal/finding"
)

const fixableContainer = `imagePullPolicy: Always # on every start
env:
  - {name: DEBUG, value: "true"}
  - name: VERSION
    value: "1.10"
ports:
  - containerPort: 80
    protocol: TCP
securityContext:
  runAsUser: 1
  runAsGroup: 2
workingDir: /srv
`

// fixableFiles holds the same container in a plain file, a base, two patches and Helm values.
func fixableFiles() files {
	indented := func(text string, by int) string {
		return regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(text, strings.Repeat(" ", by)+"$1")
	}
	bare := "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n    - name: app\n      image: app\n"
	full := bare + indented(fixableContainer, 6)
	return files{
		"plain.yaml":               full + service("web", "80"),
		"base/kustomization.yaml":  "resources: [pod.yaml]\n",
		"base/pod.yaml":            full,
		"prod/kustomization.yaml":  "resources: [../base]\nnamespace: prod\npatches: [{path: patch.yaml}]\n",
		"prod/patch.yaml":          full,
		"dev/kustomization.yaml":   "resources: [../base]\nnamespace: dev\npatches:\n- patch: |\n" + indented(full, 4),
		"chart/Chart.yaml":         "{apiVersion: v2, name: web, version: 1.0.0}\n",
		"chart/templates/pod.yaml": bare + "{{ toYaml .Values.container | indent 6 }}\n",
		"chart/values.yaml":        "container:\n" + indented(fixableContainer, 2),
	}
}

// withMistake spoils a line in one of the ways that people do, whether or not a fix can undo it.
func withMistake(random *rand.Rand, line string) string {
	words := regexp.MustCompile(`[A-Za-z]{3,}`).FindAllStringIndex(line, -1)
	if len(words) == 0 {
		return line
	}
	word := words[random.IntN(len(words))]
	at := word[0] + random.IntN(word[1]-word[0])
	return []string{line[:at] + line[at+1:], line[:at+1] + line[at:], strings.ToLower(line), strings.ReplaceAll(line, `"`, ""), strings.TrimPrefix(line, "  ")}[random.IntN(5)]
}

// TestFixesOnlyImprove makes random mistakes, and applies the fixes of one report by hand and then all by --fix.
func TestFixesOnlyImprove(t *testing.T) {
	t.Parallel()
	fixes := 0
	for seed := range uint64(12) {
		w := &world{t: t, random: rand.New(rand.NewPCG(seed, 3)), dir: t.TempDir(), cache: t.TempDir()}
		texts := fixableFiles()
		for _, name := range []string{"plain.yaml", "base/pod.yaml", "prod/patch.yaml", "dev/kustomization.yaml", "chart/values.yaml"} {
			lines := strings.Split(texts[name], "\n")
			for range w.random.IntN(3) {
				i := w.random.IntN(len(lines))
				lines[i] = withMistake(w.random, lines[i])
			}
			texts[name] = strings.Join(lines, []string{"\n", "\r\n"}[w.random.IntN(2)])
		}
		texts["tools.txt"] = toolCRDs()
		w.write(texts)
		first, _ := w.check()
		left, _ := w.check("--fix")
		byCommand := files{}
		for name := range texts {
			byCommand[name] = w.read(name)
		}

		w.write(texts)
		for report := first; slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Fix != nil }); {
			unfixed := 0
			for _, f := range report.Findings {
				if f.Fix == nil {
					unfixed++
					continue
				}
				lines := strings.SplitAfter(w.read(f.Fix.File), "\n")
				last := lines[f.Fix.EndLine-1]
				text := f.Fix.Text + last[len(strings.TrimRight(last, "\r\n")):]
				w.write(files{f.Fix.File: strings.Join(slices.Replace(lines, f.Fix.Line-1, f.Fix.EndLine, text), "")})
				fixes++
			}
			if report, _ = w.check(); len(report.Findings) > unfixed {
				t.Fatalf("seed %d: %d findings had no fix, but these are left: %+v", seed, unfixed, report.Findings)
			}
		}
		for name, text := range texts {
			if got := byCommand[name]; got != w.read(name) || strings.Count(got, "\r\n") != strings.Count(text, "\r\n") {
				t.Errorf("seed %d: --fix made %q of %s, and the reported fixes %q", seed, got, name, w.read(name))
			}
		}
		if len(left.Findings) > len(first.Findings) {
			t.Errorf("seed %d: --fix found %d findings and left %+v", seed, len(first.Findings), left.Findings)
		}
	}
	if fixes < 10 {
		t.Errorf("only %d fixes were tried", fixes)
	}
}

func TestFixKeepsEncodingAndMode(t *testing.T) {
	t.Parallel()
	w := &world{t: t, dir: t.TempDir(), cache: t.TempDir()}
	const text = "kind: %s\r\napiVersion: v1\nmetadata:\r\n  name: %s\r\n%sdata: # é\r\n%[3]s  a: b\n"
	encodings := map[string]encoding.Encoding{"plain": encoding.Nop, "bom": unicode.UTF8BOM,
		"little": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "big": unicode.UTF16(unicode.BigEndian, unicode.UseBOM)}
	encode := func(name, kind, indent string) string {
		data, err := encodings[name].NewEncoder().String(fmt.Sprintf(text, kind, name, indent))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	for _, mistake := range [][2]string{{"Configmap", ""}, {"ConfigMap", "  "}} {
		for name := range encodings {
			w.write(files{name + ".yaml": encode(name, mistake[0], mistake[1]), "tools.txt": toolCRDs()})
			if err := os.Chmod(filepath.Join(w.dir, name+".yaml"), 0o750); err != nil {
				t.Fatal(err)
			}
		}
		if report, exit := w.check("--fix"); exit != 0 {
			t.Fatalf("left %+v", report)
		}
		for name := range encodings {
			info, err := os.Stat(filepath.Join(w.dir, name+".yaml"))
			if got := w.read(name + ".yaml"); err != nil || got != encode(name, "ConfigMap", "") || info.Mode() != 0o750 {
				t.Errorf("%s became %q, with %v, %v", name, got, info, err)
			}
		}
	}
}
