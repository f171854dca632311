package config

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kubevet/kubevet/internal/fetch"
)

// maxFileTimeout keeps a pull request from holding a runner with a slow render.
const maxFileTimeout = 10 * time.Minute

type shape uint8

const (
	single shape = iota
	onOff
	repeated
)

// field reads and writes one field of Settings as text.
type field struct {
	shape   shape
	choices []string
	// set takes one value, or adds one to a list. Its error says what is allowed.
	set func(Value) error
	get func() []string
}

func text[T ~string](to *T) field {
	return field{
		set: func(v Value) error { *to = T(v.Text); return nil },
		get: func() []string { return []string{string(*to)} },
	}
}

func choice[T ~string](to *T, choices ...string) field {
	f := text(to)
	f.choices = choices
	f.set = func(v Value) error {
		if !slices.Contains(choices, v.Text) {
			return fmt.Errorf("want %s", oneOf(choices))
		}
		*to = T(v.Text)
		return nil
	}
	return f
}

func version(to *string) field {
	f := text(to)
	f.set = func(v Value) error {
		// It becomes part of a URL, so nothing else may pass. A vendor's suffix, as in v1.33.4+k3s1, names no release.
		release := regexp.MustCompile(`^v?(\d+\.\d+\.\d+(?:-(?:alpha|beta|rc)\.?\d+)?)(?:[-+][\w.+-]+)?$`).FindStringSubmatch(v.Text)
		if release == nil {
			return errors.New("want a release with three numbers, such as v1.2.3")
		}
		*to = "v" + release[1]
		return nil
	}
	return f
}

func boolean(to *bool) field {
	return field{
		shape: onOff,
		set: func(v Value) (err error) {
			if *to, err = strconv.ParseBool(v.Text); err != nil {
				return errors.New("want true or false")
			}
			return nil
		},
		get: func() []string { return []string{strconv.FormatBool(*to)} },
	}
}

func timeout(to *time.Duration) field {
	return field{
		set: func(v Value) (err error) {
			if *to, err = time.ParseDuration(v.Text); err != nil || *to <= 0 {
				return errors.New("want a duration above zero, such as 90s or 2m")
			}
			if v.FromFile && *to > maxFileTimeout {
				return fmt.Errorf("want at most %v; a flag, a variable or an input may give more", maxFileTimeout)
			}
			return nil
		},
		get: func() []string { return []string{to.String()} },
	}
}

// list is a repeatable setting.
func list(to *[]string, check func(string) error) field {
	return field{
		shape: repeated,
		set:   func(v Value) error { *to = append(*to, v.Text); return check(v.Text) },
		get:   func() []string { return *to },
	}
}

func anyText(string) error { return nil }

// values is a list whose items remember whether the file gave them.
func values(to *[]Value, check func(string) error) field {
	return field{
		shape: repeated,
		set:   func(v Value) error { *to = append(*to, v); return check(v.Text) },
		get: func() (texts []string) {
			for _, v := range *to {
				texts = append(texts, v.Text)
			}
			return texts
		},
	}
}

// kinds also splits at commas, as kubeconform does.
func kinds(to *[]string) field {
	f := list(to, anyText)
	f.set = func(v Value) error {
		*to = append(*to, strings.Fields(strings.ReplaceAll(v.Text, ",", " "))...)
		return nil
	}
	return f
}

func checkGlob(pattern string) error {
	if !doublestar.ValidatePattern(pattern) {
		return errors.New("want a glob, such as apps/**/prod")
	}
	return nil
}

func splitPin(pin string) (address, digest string) {
	address, digest, _ = strings.CutLast(pin, "=")
	return address, strings.ToLower(digest)
}

func checkPin(pin string) error {
	address, digest := splitPin(pin)
	if sum, err := hex.DecodeString(digest); err != nil || len(sum) != 32 || !fetch.IsURL(address) {
		return errors.New("want URL=SHA256, with an http(s) URL and 64 hex digits")
	}
	return nil
}

func oneOf(words []string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
