// Package compile turns a config and facts into the desired state, in its subpackages. They do no I/O.
package compile
