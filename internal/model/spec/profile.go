package spec

// Profile chooses the defaults that depend on whose cluster the node joins. The zero value is giantswarm.
type Profile string

// IsUpstream reports whether the node goes without Giant Swarm's pause image, labels and unit masks.
func (p Profile) IsUpstream() bool { return p == "upstream" }
