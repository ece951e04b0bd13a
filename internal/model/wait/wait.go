// Package wait bounds waiting.
package wait

import (
	"context"
	"time"
)

// For waits for d. It reports false if ctx ends first.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// OrAbandon returns the call's result, or the cause with which ctx ends first. It is for calls that take no
// context and may hang, as on a dead disk. An abandoned call goes on running.
func OrAbandon(ctx context.Context, call func() error) error {
	done := make(chan error, 1)
	if ctx.Err() == nil {
		go func() { done <- call() }()
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
