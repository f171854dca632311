package deploy

// Policy is how a deployment's objects are applied, unless one asks for something else.
type Policy struct {
	Apply
	// IsLiteral says that nothing will substitute or decrypt values.
	IsLiteral bool
	// IsPatchedLater says that patches which are not applied here may add required fields.
	IsPatchedLater bool
}

// Apply is how one object gets into the cluster.
type Apply struct {
	Method Method
	// Recreates says that the object is deleted and created anew, so that no field is immutable.
	Recreates bool
	// Unvalidated says that the server is asked to drop unknown fields.
	Unvalidated bool
}

// Method is the request that a tool sends.
type Method uint8

// The methods.
const (
	// Unknown is the method of what nothing deploys.
	Unknown Method = iota
	ClientSide
	ServerSide
	Replace
	// Skip is for an object that is rendered but never sent.
	Skip
)
