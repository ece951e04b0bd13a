// Package teleportlabel knows which labels Teleport accepts. One bad key keeps it from starting.
package teleportlabel

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/nodeagent/nodeagent/internal/format/charset"
)

// KeyError says why Teleport would refuse a key.
func KeyError(key string) error {
	if !charset.Only(key, "/._:*-") {
		return fmt.Errorf("%q is not a Teleport label key, which has only letters, digits and / . _ : * -", key)
	}
	return nil
}

// ValueError says why a value cannot be written.
func ValueError(value string) error {
	if !utf8.ValidString(value) {
		return errors.New("the value is not UTF-8 text")
	}
	return nil
}
