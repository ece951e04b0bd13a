package kubereserved

import (
	"errors"
	"fmt"
)

const whole = 10_000 // basis points

// Bracket reserves a share of what lies between the previous bracket's end and its own.
type Bracket struct {
	// UpTo is where the bracket ends. In the last bracket, 0 means nowhere.
	UpTo int64
	// BasisPoints is the share in hundredths of a percent.
	BasisPoints int
}

// Brackets are marginal rates, lowest bracket first. Nothing is reserved beyond the last one's end.
type Brackets []Bracket

// Validate refuses an empty list, ends that do not rise and shares outside 0 to 100 %.
func (bs Brackets) Validate() error {
	if len(bs) == 0 {
		return errors.New("the formula custom needs brackets")
	}
	var from int64
	for i, b := range bs {
		switch {
		case b.BasisPoints < 0 || b.BasisPoints > whole:
			return fmt.Errorf("bracket %d reserves a share outside 0 to 100%%", i+1)
		case b.UpTo == 0 && i < len(bs)-1:
			return fmt.Errorf("bracket %d has no end, but is not the last", i+1)
		case b.UpTo != 0 && b.UpTo <= from:
			return fmt.Errorf("bracket %d does not end above its start", i+1)
		}
		from = b.UpTo
	}
	return nil
}

// shares carries each bracket's fraction over to the next, so that only the sum is truncated.
func (bs Brackets) shares(capacity int64) []Step {
	var steps []Step
	var from, carry int64
	for _, b := range bs {
		to := capacity
		if b.UpTo != 0 {
			to = min(to, b.UpTo)
		}
		if to <= from {
			break
		}
		exact := (to-from)*int64(b.BasisPoints) + carry
		steps = append(steps, Step{Kind: Share, From: from, To: to, BasisPoints: b.BasisPoints, Value: exact / whole})
		from, carry = to, exact%whole
	}
	return steps
}
