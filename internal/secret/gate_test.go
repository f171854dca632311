package secret

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

func gateOf(text string) *Gate {
	gate := new(Gate)
	for _, document := range manifest.Parse([]byte(text)) {
		gate.Learn(document.Resources()[0])
	}
	return gate
}

func TestText(t *testing.T) {
	long := strings.Repeat("Ab3", 9) + strings.Repeat("9zY", 30)
	gate := gateOf(`
kind: Secret
stringData: {user: admin, debug: "true", port: "8080", policy: Retain, password: swordfish, db-password: grafana, a: 'x"y4z5w6v7', token: ` + long + `,
  dsn: "db://me:in-a-url@db/x", config: "apiVersion: v1alpha1\npassword: in-a-file\n", pin: 123456789012}
---
{kind: Service, metadata: {name: grafana-db}}`)
	for text, want := range map[string]string{
		`admin says true of port 8080 in v1alpha1`:        "",
		`it must be "Retain"`:                             "",
		`Service grafana-db, swordfishes`:                 "",
		`ssh://git@example.com/a@v1?ref=b`:                "",
		`oci://example.com:5000/a@sha256:12`:              "",
		`value "a\nswordfish", swordfish`:                 `value "a\n(hidden)", (hidden)`,
		`c3dvcmRmaXNo in-a-url in-a-file`:                 "(hidden) (hidden) (hidden)",
		`"x\"y4z5w6v7" 1.23456789012e+11`:                 `"(hidden)" (hidden)`,
		`"` + long + `" "` + long[:100] + `…"`:            `"(hidden)" "(hidden)…"`,
		`git+https://me:pw@example.com/charts@cache`:      "git+https://me:(hidden)@example.com/charts@cache",
		`https://me:12/w@example.com/a`:                   "https://me:(hidden)@example.com/a",
		`https://me:p@ss.word/d@example.com`:              "https://me:(hidden)@example.com",
		`https://me:p#w/?d@host/a`:                        "https://me:(hidden)@host/a",
		`https://token@example.com/a?private_token=t&b=c`: "https://(hidden)@example.com/a?private_token=(hidden)&b=c",
	} {
		if want == "" {
			want = text
		}
		if got := gate.Text(text); got != want || gate.Text(got) != got {
			t.Errorf("Text(%s) = %s, want %s", text, got, want)
		}
	}
}

func TestAnOrdinaryValueIsHiddenWhereItIsAtFault(t *testing.T) {
	gate := gateOf("{kind: Secret, stringData: {phrase: open sesame, user: admin}}")
	for value, want := range map[string]finding.Finding{
		"open sesame": {Message: `unsupported value "(hidden)"`},
		"admin":       {Message: `unsupported value "admin"`, Excerpt: "type: admin"},
	} {
		got := finding.Finding{Message: fmt.Sprintf("unsupported value %q", value), Excerpt: "type: " + value}
		if gate.Finding(&got, value); got.Message != want.Message || got.Excerpt != want.Excerpt {
			t.Errorf("%s: got %q and %q", value, got.Message, got.Excerpt)
		}
	}
}

// BenchmarkGate should take the same time for each value at either size.
func BenchmarkGate(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				gate := new(Gate)
				for i := range count {
					gate.LearnEnv(fmt.Appendf(nil, "PASSWORD=the-same-long-start-of-every-value-%d", i))
				}
				for i := range count {
					gate.Text(fmt.Sprintf(`invalid value "the-same-long-start-of-every-value-%d"`, i))
				}
			}
		})
	}
}
