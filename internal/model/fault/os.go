package fault

import (
	"context"
	"errors"
	"io/fs"
	"syscall"
)

// FromOS gives a filesystem error its code. Nil, and an error that has a code, pass through.
func FromOS(err error) error {
	if _, coded := errors.AsType[*Error](err); coded || err == nil {
		return err
	}
	code := IO
	errno, _ := errors.AsType[syscall.Errno](err)
	switch {
	case errno == syscall.ENOSPC, errno == syscall.EDQUOT:
		code = NoSpace
	case errno == syscall.EROFS:
		code = ReadOnly
	case errno == syscall.EISDIR, errno == syscall.ENOTDIR, errno == syscall.ELOOP, errno == syscall.EBUSY:
		code = PathConflict
	case errors.Is(err, fs.ErrPermission):
		code = Permission
	}
	return &Error{Code: code, Err: err}
}

// FromContext says why ctx ended during the activity named, or returns nil while it has not.
func FromContext(ctx context.Context, activity string) error {
	switch err := ctx.Err(); {
	case errors.Is(err, context.DeadlineExceeded):
		return New(Deadline, "ran out of time while %s", activity)
	case err != nil:
		return New(Interrupted, "stopped by a signal while %s", activity)
	}
	return nil
}
