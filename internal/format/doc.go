// Package format holds one reader or writer for each of other programs' formats, in its subpackages. They do no I/O.
package format
