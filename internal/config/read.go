package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// MaxSecretSize is the size of the largest secret, as for a Kubernetes Secret.
const MaxSecretSize = 1 << 20

// Read reads a file or pipe that the command line names. Given stdin, it reads that for the name "-". Its error
// leaves the name out, which may be a secret that was typed in the wrong place.
func Read(name string, stdin io.Reader, limit int) ([]byte, error) {
	from := stdin
	if name != "-" || stdin == nil {
		file, err := os.Open(name)
		if err != nil {
			return nil, withoutPath(err)
		}
		defer func() { _ = file.Close() }() // only read
		from = file
	}
	data, err := io.ReadAll(io.LimitReader(from, int64(limit)+1))
	if len(data) > limit {
		return nil, tooLarge(limit)
	}
	return data, withoutPath(err)
}

func tooLarge(limit int) error { return fmt.Errorf("it is larger than the limit of %d MiB", limit>>20) }

func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
