package secret

import (
	"slices"
	"strings"
	"unicode"
)

// strength says how far a value can be told from ordinary text, and so where it is hidden.
type strength uint8

const (
	// harmless values, such as "true" or "admin", are hidden only in their Secret.
	harmless strength = iota
	// ordinary values, such as a host or a user, are also hidden where they are the very value at fault.
	ordinary
	// likely credentials are hidden everywhere, unless a resource has that name.
	likely
	// certain credentials are hidden everywhere.
	certain
)

const shortest = 4

// weigh judges a value by its look, and by whether its key or its place says that it is a credential.
func weigh(value string, isCredential bool) strength {
	const longestPort = 5
	isRandom := looksRandom(value, 6)
	switch {
	case len(value) < shortest || commonWords[strings.ToLower(value)]:
		return harmless
	case isCredential && isRandom:
		return certain
	case isCredential || isRandom && !strings.Contains(value, "://"):
		return likely
	case len(value) <= longestPort && !strings.ContainsFunc(value, unicode.IsLetter):
		return harmless
	}
	return ordinary
}

// looksRandom reports whether the text has a word of at least that length with a digit in it, or with many capitals.
func looksRandom(text string, length int) bool {
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		capitals := 0
		for _, r := range word {
			if unicode.IsUpper(r) {
				capitals++
			}
		}
		if len(word) >= length && (strings.ContainsAny(word, "0123456789") || 3*capitals > len(word) && capitals < len(word)) {
			return true
		}
	}
	return false
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// namesPassword reports whether a key holds a password wherever it stands.
func namesPassword(key string) bool {
	return endsIn(key, "password", "passwd", "passphrase", "apikey", "api_key", "api-key", "clientsecret", "client_secret", "client-secret")
}

// namesCredential reports whether a key holds a credential if it is a Secret's. Elsewhere it may hold a name or a switch.
func namesCredential(key string) bool {
	return namesPassword(key) || endsIn(key, "pass", "pw", "pwd", "pin", "secret", "token", "key", "auth", "credential", "credentials", "salt")
}

func endsIn(key string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool {
		return len(key) >= len(ending) && strings.EqualFold(key[len(key)-len(ending):], ending)
	})
}

// commonWords are switches, default accounts, placeholders, and words that messages are made of. Hiding one would give it away.
var commonWords = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(`true false null none enabled disabled always never auto required optional
		admin administrator root user username guest default system postgres mysql redis minio
		password passwd pass secret secrets token changeme example sample dummy placeholder test todo empty unknown invalid
		name namespace value values string number field file path type kind data spec metadata config port host server service cluster
		http https helm opaque local localhost main master latest debug info warn warning error prod production staging development`) {
		words[word] = true
	}
	return words
}()
