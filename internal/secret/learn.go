package secret

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kubevet/kubevet/internal/manifest"
)

// Learn takes note of a resource's name, and of the values that it holds as a Secret or may pass to one.
func (g *Gate) Learn(r *manifest.Resource) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.addName(r.Name)
	g.addName(r.Namespace)
	if Is(r) || PassesValues(r) {
		g.search("", r.Object)
	}
}

// LearnSettings takes note of what a kustomization, a patch or Helm values may pass to a Secret.
func (g *Gate) LearnSettings(document manifest.Document) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.search("", document.Value)
}

// LearnFile takes note of a file that becomes one value of a Secret.
func (g *Gate) LearnFile(name string, text []byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.addValue(strings.TrimSuffix(name, ".txt"), string(text))
}

// LearnEnv takes note of a file whose lines become the keys and values of a Secret.
func (g *Gate) LearnEnv(text []byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") {
			g.addLiteral(line)
		}
	}
}

// LearnCopied takes note of Secret values that a render copies into other resources, where nothing else tells them from ordinary text.
func (g *Gate) LearnCopied(values []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, value := range values {
		if level := weigh(value, false); !commonWords[strings.ToLower(value)] {
			g.add(value, min(level+1, likely))
		}
	}
}

// search looks through any YAML for Secrets, patches of them, generators and passwords.
func (g *Gate) search(key string, value any) {
	switch value := value.(type) {
	case map[string]any:
		if isSecret(value) {
			g.addSecret(value)
			return
		}
		if pointer := manifest.Get[string](value, "path"); strings.HasPrefix(pointer, "/stringData") {
			g.addEntry(pointer, value["value"])
		}
		for inner, field := range value {
			if name := manifest.Get[string](value, "name"); inner == "value" && name != "" { // a parameter
				inner = name
			} else if inner == "value" && value["parameters"] != nil { // misindented, and so cut off from its name
				inner = "password"
			}
			if inner != "configMapGenerator" && (inner != "literals" || value["kind"] != "ConfigMapGenerator") {
				g.search(inner, field)
			}
		}
	case []any:
		for _, item := range value {
			if text := scalarText(item); isLiteral(key, text) {
				g.addLiteral(text)
			}
			g.search(key, item)
		}
	case nil, bool:
	default:
		g.searchScalar(key, scalarText(value))
	}
}

// isLiteral reports whether an item of a generator's list is a literal, even one in the wrong list.
func isLiteral(list, item string) bool {
	_, value, hasValue := strings.Cut(item, "=")
	return list == "literals" || hasValue && (list == "envs" || list == "secretGenerator" || list == "files" && looksRandom(value, 8))
}

func (g *Gate) searchScalar(key, text string) {
	switch {
	case isTemplate(text):
	case namesPassword(key) || namesCredential(key) && looksRandom(text, 10):
		g.add(text, weigh(text, true))
	case namesCredential(key) && !endsIn(key, "key", "secret"): // those mostly name one
		g.add(text, min(ordinary, weigh(text, true)))
	}
	g.addPasswordsIn(text, namesPassword)
	if strings.Contains(text, "\n") || strings.Contains(text, ": ") || strings.Contains(text, `":`) {
		if key == "values" || strings.Contains(text, "Secret") || strings.Contains(text, "stringData") {
			for _, document := range manifest.Parse([]byte(text)) {
				if _, isText := document.Value.(string); !isText {
					g.search("", document.Value)
				}
			}
		}
	}
}

func isTemplate(text string) bool {
	return strings.HasPrefix(text, "{{") || strings.HasPrefix(text, "${")
}

func (g *Gate) addSecret(object map[string]any) {
	// Argo CD keeps the names and addresses of clusters and repositories in Secrets.
	describes := manifest.Get[string](object, "metadata", "labels", "argocd.argoproj.io/secret-type") != ""
	mapValues(object, func(key string, value any) any {
		if text := scalarText(value); describes && (key == "name" || key == "server" || key == "url" || key == "project") {
			g.addPasswordsIn(text+" "+decoded(text), namesPassword)
		} else {
			g.addEntry(key, value)
		}
		return nil
	})
}

func (g *Gate) addLiteral(literal string) {
	key, value, hasValue := strings.Cut(literal, "=")
	if !hasValue {
		g.addStray(literal)
		return
	}
	g.addEntry(key, strings.Trim(value, `"'=`))
	g.addValue(key, value)
}

var validKey = regexp.MustCompile(`^[\w.-]*$`)

// addEntry adds a value of a Secret and, if a missing separator has let a value into it, its key.
func (g *Gate) addEntry(key string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for inner, field := range value {
			g.addEntry(inner, field)
		}
	case []any:
		for _, item := range value {
			g.addEntry(key, item)
		}
	default:
		text := scalarText(value)
		if strings.ContainsAny(key, ":=") || text == "" && (!validKey.MatchString(key) || looksRandom(key, 8)) {
			g.addStray(key)
		}
		g.addValue(key, text)
		g.addValue(key, decoded(text))
	}
}

// addStray adds text that should have been a key and a value, where nothing tells which part is which.
func (g *Gate) addStray(text string) {
	g.add(text, weigh(text, true))
	if at := strings.IndexAny(text, ":= \t"); at >= 0 {
		value := strings.Trim(text[at+1:], " \t\"'")
		g.add(value, weigh(value, true))
	}
}

// addValue adds a value, and those parts of it that a chart or a replacement may have put in.
func (g *Gate) addValue(key, text string) {
	text = strings.TrimSpace(text)
	isLine := !strings.Contains(text, "\n")
	if isLine {
		g.add(text, weigh(text, namesCredential(key)))
	} else {
		g.add(text, ordinary)
	}
	g.addPasswordsIn(text, func(key string) bool {
		return namesCredential(key) && !endsIn(key, "key", "secret") || namesPassword(key)
	})
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"',;:=@&{}[]<>", r) }) {
		if looksRandom(word, 12) {
			g.add(word, likely)
		} else if isLine {
			g.add(word, min(ordinary, weigh(word, false)))
		}
	}
}

// addPasswordsIn adds the passwords of the URLs in a text, and what follows a chosen key and its ":" or "=".
func (g *Gate) addPasswordsIn(text string, isChosen func(key string) bool) {
	mapPasswords(text, func(password string) string {
		// A misled parser takes a part of the password for the host, the port or the path.
		for _, part := range append(strings.FieldsFunc(password, func(r rune) bool { return strings.ContainsRune("@/:?#", r) }), password) {
			if !isTemplate(password) {
				g.add(part, weigh(part, true))
			}
		}
		return ""
	})
	for {
		at := strings.IndexAny(text, ":=")
		if at < 0 {
			return
		}
		key := strings.TrimRight(text[:at], ` "'`)
		if text = text[at+1:]; !isChosen(key) {
			continue
		}
		text = strings.TrimLeft(text, ` "'`)
		end := strings.IndexAny(text, " \r\n\"',;&}")
		if end < 0 {
			end = len(text)
		}
		if !isTemplate(text) {
			g.add(text[:end], weigh(text[:end], true))
		}
		text = text[end:]
	}
}

func decoded(text string) string {
	if data, err := base64.StdEncoding.DecodeString(text); err == nil && utf8.Valid(data) {
		return string(data)
	}
	return ""
}

func scalarText(value any) string {
	switch value.(type) {
	case nil, map[string]any, []any:
		return ""
	}
	return fmt.Sprint(value)
}

// add adds a value in each form in which it can be printed.
func (g *Gate) add(value string, level strength) {
	if value = strings.TrimSpace(value); level == harmless || len(value) < shortest || g.values[value] >= level {
		return
	}
	if g.values == nil {
		g.values, g.pieces, g.lengths = map[string]strength{}, map[string]strength{}, map[string]uint32{}
	}
	g.values[value] = level
	forms := []string{value}
	if level >= likely {
		quoted := strconv.Quote(value)
		forms = append(forms, quoted[1:len(quoted)-1], base64.StdEncoding.EncodeToString([]byte(value)))
		if number, err := strconv.ParseUint(value, 10, 64); err == nil { // as Helm prints it
			forms = append(forms, fmt.Sprint(float64(number)))
		}
	} else if strings.Contains(value, "\n") {
		return // no line holds it
	}
	for _, form := range forms {
		for piece := range piecesOf(form) {
			g.pieces[piece] = max(g.pieces[piece], level)
			g.lengths[piece[:shortest]] |= 1 << len(piece)
		}
	}
}

// addName makes a name and its words public.
func (g *Gate) addName(name string) {
	if g.names == nil {
		g.names = map[string]bool{}
	}
	if g.names[name] || strings.ContainsFunc(name, func(r rune) bool { return r != '-' && r != '.' && (r < 'a' || r > 'z') && (r < '0' || r > '9') }) {
		return
	}
	g.names[name] = true
	for piece := range piecesOf(name) {
		g.names[piece] = true
	}
	for word := range strings.FieldsFuncSeq(name, isSeparator) {
		g.names[word] = true
	}
}

// piecesOf covers a text with pieces of at most longestPiece bytes. The last may overlap the one before.
func piecesOf(text string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		for start := 0; start < len(text) && len(text) >= shortest; start += longestPiece {
			end := min(start+longestPiece, len(text))
			if !yield(text[max(end-longestPiece, 0):end]) {
				return
			}
		}
	}
}
