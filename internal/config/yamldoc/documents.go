package yamldoc

import (
	"bytes"
	"iter"

	"go.yaml.in/yaml/v3"
)

// Documents decodes each document of another program's file into a T with yaml tags. It stops without a
// word at the first that it cannot read: that is the owner's to report, and the error might quote a secret.
func Documents[T any](content []byte) iter.Seq[T] {
	return func(yield func(T) bool) {
		if len(content) == 0 {
			return
		}
		for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
			var document T
			if decoder.Decode(&document) != nil || !yield(document) {
				return
			}
		}
	}
}
