package manifest

// Correction says what was certainly meant where a problem is. Package fix turns it into new source lines.
type Correction struct {
	Action Action
	// From is the key or value as it is written. To is what takes its place or, for a move, the key that it is to leave or enter.
	From, To string
}

// Action is a way to correct a field.
type Action uint8

// The actions. The zero Correction has none.
const (
	Replace Action = iota + 1
	Quote
	Unquote
	MoveUp
	MoveDown
)
