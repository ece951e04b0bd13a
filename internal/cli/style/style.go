// Package style colours text for terminals.
package style

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Palette colours text, or leaves it alone when it is false.
type Palette bool

// For returns the palette that suits w: colour on a terminal, unless NO_COLOR is set. CLICOLOR_FORCE asks
// for colour anywhere, as in a CI log.
func For(w io.Writer) Palette {
	if os.Getenv("NO_COLOR") != "" {
		return false
	}
	if force := os.Getenv("CLICOLOR_FORCE"); force != "" && force != "0" {
		return true
	}
	f, ok := w.(*os.File)
	return Palette(ok && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(f.Fd())))
}

func (p Palette) paint(code, s string) string {
	if !p || s == "" {
		return s
	}
	return "\x1b[" + code + "m" + s + "\x1b[0m"
}

// Bold is for headings.
func (p Palette) Bold(s string) string { return p.paint("1", s) }

// Red is for what fails or goes.
func (p Palette) Red(s string) string { return p.paint("31", s) }

// Green is for what works or comes.
func (p Palette) Green(s string) string { return p.paint("32", s) }

// Yellow is for what changes or deserves a look.
func (p Palette) Yellow(s string) string { return p.paint("33", s) }

// Cyan is for positions.
func (p Palette) Cyan(s string) string { return p.paint("36", s) }
