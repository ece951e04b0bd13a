//go:build !linux

package mountinfo

import "errors"

func parse(string) ([]Mount, error) { return nil, errors.New(file + " can be read on Linux only") }
