package takeover

import (
	"cmp"

	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
)

// Overlap is one thing of the operator's.
type Overlap struct {
	Node *yamledit.Node
	// What names the thing, and Why says what it has to do with nodeagent. Neither holds a value that may be secret.
	What, Why string
	// Conflict is set if the thing cannot stay beside nodeagent. Otherwise it has only become needless.
	Conflict bool
	// Mixed is set if it does other jobs too, so that only the operator can change it.
	Mixed bool
	// Guess is set for a command, of which one cannot be sure what it does.
	Guess bool
	// Hint is what the operator can do about a Mixed conflict, if there is more to say than to take that part out.
	Hint string
	// MoveTo is set for a file that is not removed, but becomes this secret file of the config.
	MoveTo string
	Loss   Loss
}

// A unit or a command is judged by its parts, each of which is an Overlap or one of these.
var (
	// otherWork is none of nodeagent's business.
	otherWork = Overlap{Mixed: true}
	// noWork does nothing worth keeping by itself.
	noWork = Overlap{}
)

// combine judges a whole by its parts.
func combine(parts []Overlap) (whole Overlap, ok bool) {
	for _, part := range parts {
		if part.Conflict && !whole.Conflict {
			whole.Why = part.Why
			whole.Conflict = true
		}
		whole.Why = cmp.Or(whole.Why, part.Why)
		whole.Hint = cmp.Or(whole.Hint, part.Hint)
		whole.Mixed = whole.Mixed || part.Mixed
		whole.Loss = whole.Loss.plus(part.Loss)
	}
	return whole, whole.Conflict || whole.Why != "" && !whole.Mixed
}
