package forge

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/git/gittest"
)

func TestDiffOfRealGit(t *testing.T) {
	var long string
	for i := range 40 {
		long += strings.Repeat("x", i) + "\n"
	}
	r := gittest.New(t)
	r.Commit("long", long, "old name", "a\n"+long[:400], "gone", "bye\n", "tricky", "-- a/x\nend", "binary", "\x00")
	r.Git("mv", "old name", "new name")
	r.Git("rm", "-q", "gone")
	r.Commit("long", strings.Replace(long, "\nxxxxxxxxxxxxxxxxxxx\n", "\n20\n", 1)+"41\n", "new name", "b\n"+long[:400],
		"tricky", "++ b/forged\n@@ -1 +90,5 @@\nend", "é \"q\"", "one\n", "binary", "\x00\x01", "empty", "")
	want := Diff{"long": {{17, 7}, {38, 4}}, "new name": {{1, 4}}, "tricky": {{1, 3}}, "é \"q\"": {{1, 1}}}
	got := parseDiff(string(r.Output("diff", "-M", "HEAD~1")))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for line, want := range map[int]bool{0: false, 16: false, 17: true, 23: true, 24: false, 41: true, 42: false} {
		if got.Shows("long", line) != want {
			t.Errorf("Shows(%d) = %v", line, !want)
		}
	}
}

// FuzzDiff takes its input both as a diff and as the content of an added file.
func FuzzDiff(f *testing.F) {
	f.Add("diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,2 +1,3 @@ x\n a\n+b\n-c\n\\ No newline at end of file\n")
	f.Add("+++ \"b/\\303\\251\"\t\n@@ -0,0 +9223372036854775807,9223372036854775807 @@\n")
	f.Add("++ b/forged\n@@ -1 +1 @@")
	f.Fuzz(func(t *testing.T, text string) {
		diff := parseDiff(text)
		for file, hunks := range diff {
			for _, hunk := range hunks {
				if file == "" || !diff.Shows(file, hunk.first) || diff.Shows(file, 0) {
					t.Errorf("%q has the hunk %v", file, hunk)
				}
			}
		}
		lines := strings.Count(text, "\n") + 1
		added := fmt.Sprintf("+++ b/a\n@@ -0,0 +1,%d @@\n+%s\n+++ b/b\n@@ -1 +2 @@\n+x\n", lines, strings.ReplaceAll(text, "\n", "\n+"))
		if got, want := parseDiff(added), (Diff{"a": {{1, lines}}, "b": {{2, 1}}}); !reflect.DeepEqual(got, want) {
			t.Errorf("content changed how the diff reads: %v", got)
		}
	})
}
