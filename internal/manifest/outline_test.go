package manifest_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/manifest"
)

func TestCutSchemasLosesNothingAndCutsNoDocumentShort(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	lines := []string{"openAPIV3Schema:", "openAPIV3Schema: {}", "# openAPIV3Schema:", "a: b", "- c", "", "# note", "---"}
	cuts := 0
	for range 2000 {
		var text strings.Builder
		for range random.IntN(12) {
			line := lines[random.IntN(len(lines))]
			if line != "---" {
				line = strings.Repeat(" ", random.IntN(4)) + line
			}
			text.WriteString(line + []string{"\n", "\r\n", " \n"}[random.IntN(3)])
		}
		var pairs []string
		outline, _ := manifest.CutSchemas([]byte(text.String()), func(entry []byte) string {
			if cuts++; strings.Contains(string(entry), "---") {
				t.Fatalf("the cut %q takes in the next document", entry)
			}
			pairs = append(pairs, fmt.Sprintf("<%d>\n", cuts), string(entry))
			return pairs[len(pairs)-2]
		})
		if restored := strings.NewReplacer(pairs...).Replace(string(outline)); restored != text.String() {
			t.Fatalf("%q became %q", text.String(), restored)
		}
	}
	if cuts < 500 {
		t.Errorf("only %d blocks were cut", cuts)
	}
}

func TestMayHoldSeesThroughEscapes(t *testing.T) {
	for text, want := range map[string]bool{
		`a: apps/v1`: true, `a: "apps\/v1"`: true, `a: "\n \x61pps/v1"`: true, `a: "\\ \u0061pps/v1"`: true,
		`a: apps`: false, `a: "apps\n\u00e9"`: false, `a: b\`: false,
		`path: /labels/apps~1v1`: true, `a: [apps, apps/v2, apps/v1]`: true,
	} {
		if got := manifest.MayHold([]byte(text), "apps/v1"); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
	if manifest.MayHold([]byte("apiVersion: example.com/v1"), "example.com") || !manifest.MayHold([]byte("{a: example.com/v1, group: example.com}"), "example.com") {
		t.Error("a bare group is not told from that of an apiVersion")
	}
	if manifest.MayHold([]byte("kind: ServiceAccount"), "Service") || !manifest.MayHold([]byte("kind: Service"), "Service") {
		t.Error("a kind is not told from a longer one")
	}
}
