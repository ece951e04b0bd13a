// Package diagnose holds what verify, status and bundle share. They look at a node and change nothing.
package diagnose

import "time"

// Timestamp spells a time for a finding.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
