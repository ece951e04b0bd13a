// Package fault gives each failure a stable code, a cause and a fix.
package fault

import (
	"errors"
	"fmt"
	"slices"
)

// Code names a kind of failure. A released code never changes its meaning.
type Code string

// Error is a failure with a code. Its text never holds a secret.
type Error struct {
	Code Code
	Err  error
	// Hint, if set, is a better remedy than the code's general one.
	Hint string
	// Logs holds the last journal lines of the unit that failed.
	Logs []string
}

// New returns a failure. The format may wrap a cause with %w.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// CodeOf returns the outermost code in err's chain, or Internal.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return Internal
}

// HintOf returns the Hint of the outermost Error in err's chain, or "".
func HintOf(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Hint
	}
	return ""
}

// Warning is an Error that did not stop the run, as a report shows it.
type Warning struct {
	Code    Code   `json:"code,omitempty"`
	Message string `json:"message"`
}

// Entry documents one code.
type Entry struct {
	Code       Code
	Cause, Fix string
}

// Fix returns the general remedy for the code.
func (c Code) Fix() string {
	for _, e := range Catalogue() {
		if e.Code == c {
			return e.Fix
		}
	}
	return ""
}

// Catalogue lists every code, in the order of the manual.
func Catalogue() []Entry { return slices.Concat(ofRun, ofVerify, ofStatus) }

// table is one of the manual's tables of codes.
type table []Entry

var ofRun, ofVerify, ofStatus table

func (t *table) add(code Code, cause, fix string) Code {
	*t = append(*t, Entry{code, cause, fix})
	return code
}
