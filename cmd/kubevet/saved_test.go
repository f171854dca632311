package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kubevet/kubevet/internal/finding"
)

// faultyFiles has one fault in each kind of file that people save. A chart's templates stay as they are.
func faultyFiles() (saved, templates map[string]string) {
	service := func(port string) string {
		return "# Café\napiVersion: v1\nkind: Service\nmetadata:\n  name: web\nspec:\n  ports:\n  - port: " + port + "\n"
	}
	return map[string]string{
		"loose.yaml":                 service("80") + "---\n" + service("0"),
		"loose.json":                 "{\n\"apiVersion\": \"v1\",\n\"kind\": \"ConfigMap\",\n\"metadata\": {\"name\": \"Café\"}\n}\n",
		"overlay/kustomization.yaml": "resources:\n- service.yaml\nnamePrefix: Prod-\npatches:\n- path: patch.yaml\n",
		"overlay/service.yaml":       service("80") + "    prot0col: TCP\n",
		"overlay/patch.yaml":         service("80") + "  type: Wrong\n",
		"chart/values.yaml":          "# Café\nport: 70000\n",
	}, map[string]string{
		"chart/Chart.yaml":             "{apiVersion: v2, name: chart, version: 1.0.0}\n",
		"chart/templates/service.yaml": service("{{ .Values.port }}"),
	}
}

func findingsAsSaved(t *testing.T, folder string, save func(string) string) []string {
	dir := t.TempDir()
	saved, files := faultyFiles()
	for name, text := range saved {
		files[name] = save(text)
	}
	writeFiles(t, dir+"/"+folder, files)
	command := exec.CommandContext(t.Context(), "kubevet", "check", "--format=json", "--offline", "--cache-dir", t.TempDir())
	command.Dir, command.Env = dir, []string{}
	out, err := command.Output()
	var report finding.Report
	if json.Unmarshal(out, &report) != nil {
		t.Fatalf("%v: %s", err, out)
	}
	var findings []string
	for _, f := range report.Findings {
		findings = append(findings, fmt.Sprint(strings.TrimPrefix(f.File, folder), ":", f.Line, ":", f.Column, " ", f.Approximate, " ", f.Message, " | ", f.Excerpt))
	}
	return findings
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := func(text string) string { return text }
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text))
			return encoded
		}
	}
	want := findingsAsSaved(t, "plain", clean)
	if len(want) != 7 {
		t.Fatalf("the clean files give:\n%s", strings.Join(want, "\n"))
	}
	for folder, save := range map[string]func(string) string{
		"crlf":                 crlf,
		"bom":                  func(text string) string { return "\uFEFF" + text },
		"utf-16le":             utf16(unicode.LittleEndian),
		"utf-16be":             utf16(unicode.BigEndian),
		"no last line end":     strings.TrimSpace,
		"été [1] #2, 50% it's": clean,
	} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			if got := findingsAsSaved(t, folder, save); !slices.Equal(got, want) {
				t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		})
	}
}
