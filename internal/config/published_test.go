package config

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite action.yml, docs/settings.md and the JSON Schema from the table")

// Flags come straight from the table, so holding these files to it keeps
// action.yml, --help, the manual and the schema in step.
func TestPublishedFilesFollowTheTable(t *testing.T) {
	for _, part := range []struct{ file, after, before, want string }{
		{"action.yml", "\ninputs:\n", "\noutputs:\n", actionInputs()},
		{"docs/settings.md", "\n## All settings\n\n", "\n## ", settingsTable()},
		{"docs/kubevet.schema.json", "", "", jsonSchema(t)},
	} {
		name := "../../" + part.file
		content, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		want := part.want
		if part.after != "" {
			head, rest, hasStart := strings.Cut(string(content), part.after)
			_, tail, hasEnd := strings.Cut(rest, part.before)
			if !hasStart || !hasEnd {
				t.Fatalf("%s has no part between %q and %q", part.file, part.after, part.before)
			}
			want = head + part.after + part.want + part.before + tail
		}
		if *update {
			if err := os.WriteFile(name, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		} else if string(content) != want {
			t.Errorf("%s is out of step with the table; run go test ./internal/config -update", part.file)
		}
	}
}

func sentence(row setting) string {
	words := strings.Split(row.usage, "`")
	if len(words) == 3 && !strings.Contains(words[1], "=") {
		// The name of a flag's argument reads as a word outside --help.
		words[1] = strings.NewReplacer("url", "URL", "_", " ", "dir", "folder").Replace(strings.ToLower(words[1]))
	}
	text := strings.Join(words, "")
	if row.field.choices != nil {
		text += ": " + oneOf(row.field.choices)
	}
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

// Only the token has a default here. Any other would beat variables and the config file.
func actionInputs() string {
	var out strings.Builder
	for _, row := range settingsIn(inAction) {
		description := sentence(row)
		if row.field.shape == repeated {
			description += " One per line."
		}
		if row.fallback != "" {
			description += " Default: " + row.fallback
		}
		fmt.Fprintf(&out, "  %s:\n    description: %q\n", row.name, description)
		if row.name == "token" {
			out.WriteString("    default: ${{ github.token }}\n")
		}
	}
	return out.String()
}

func settingsTable() string {
	var out strings.Builder
	out.WriteString("| Setting | Meaning | Default | Commands | In the file |\n|---|---|---|---|---|\n")
	commands := map[scope]string{inAction: "action", checking: "check, action", discovering: "all but schemas", everywhere: "all"}
	for _, row := range settingsIn(everywhere) {
		name, fallback, inTheFile := "`"+row.name+"`", "", "no"
		if row.field.shape == repeated {
			name += " (list)"
		}
		if row.fallback != "" {
			fallback = "`" + row.fallback + "`"
		}
		if row.scope&inFile != 0 {
			inTheFile = "yes"
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s | %s |\n", name, sentence(row), fallback, commands[row.scope&^inFile], inTheFile)
	}
	return out.String()
}

func jsonSchema(t *testing.T) string {
	type schema = map[string]any
	text := schema{"type": "string"}
	listOf := func(description string, item schema) schema {
		return schema{"description": description, "anyOf": []schema{{"type": "array", "items": item}, item}}
	}
	object := func(properties schema, required ...string) schema {
		made := schema{"type": "object", "additionalProperties": false, "properties": properties}
		if required != nil {
			made["required"] = required
		}
		return made
	}
	labels := schema{"type": "object", "additionalProperties": schema{"type": []string{"string", "number", "boolean"}}}
	ignore := object(schema{"rule": schema{"enum": ruleNames()}, "path": text, "resource": text, "reason": schema{"type": "string", "minLength": 1}}, "reason")
	ignore["minProperties"] = 2
	properties := schema{
		"ignore": listOf("Findings to hide, by rule, path glob and Kind/name glob.", ignore),
		"clusters": listOf("Argo CD's clusters, for ApplicationSets, and the Kubernetes version of any cluster.",
			object(schema{"name": text, "server": text, "labels": labels, "annotations": labels, "kubernetes-version": text}, "name")),
	}
	for _, row := range settingsIn(inFile) {
		switch {
		case row.field.shape == repeated:
			properties[row.name] = listOf(sentence(row), text)
		case row.field.shape == onOff:
			properties[row.name] = schema{"description": sentence(row), "type": "boolean", "default": row.fallback == "true"}
		case row.field.choices != nil:
			properties[row.name] = schema{"description": sentence(row), "enum": row.field.choices, "default": row.fallback}
		default:
			properties[row.name] = schema{"description": sentence(row), "type": "string", "default": row.fallback}
		}
	}
	top := object(properties)
	top["$schema"], top["title"] = "http://json-schema.org/draft-07/schema#", DefaultFile
	encoded, err := json.MarshalIndent(top, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded) + "\n"
}
