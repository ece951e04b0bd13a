// Package diagnose holds what verify, status and bundle share. They look at a node and change nothing.
package diagnose

import "time"

// Timeout bounds one look at a node.
const Timeout = 90 * time.Second

// Timestamp spells a time for a finding.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
