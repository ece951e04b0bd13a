// Package diagnose holds the commands that look at a node without changing it, in its subpackages.
package diagnose
