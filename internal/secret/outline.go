package secret

import "regexp"

var outlineLine = regexp.MustCompile(`^ *((data|stringData|metadata|labels|annotations):|(apiVersion|kind): ["']?(v1|Secret)["']?) *$`)

// IsOutline reports whether a line of a Secret is one that any Secret could have, and so tells nothing.
func IsOutline(line string) bool { return outlineLine.MatchString(line) }
