// Package docs gives the program the pages of its manual that it prints.
package docs

import _ "embed" // for Rules

// Rules is the page with an entry for each rule.
//
//go:embed rules.md
var Rules string
