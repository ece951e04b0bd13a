//go:build !linux

package datadisk

import "errors"

// realKernel only lets the offline commands build for a laptop.
type realKernel struct{}

func (realKernel) deviceNumber(string) (string, error) { return "", errors.ErrUnsupported }
func (realKernel) flush(string) error                  { return errors.ErrUnsupported }
func (realKernel) label(string) (string, error)        { return "", errors.ErrUnsupported }
func (realKernel) setLabel(_, _ string) error          { return errors.ErrUnsupported }
func (realKernel) unmount(string) error                { return errors.ErrUnsupported }
