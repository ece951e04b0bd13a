//go:build !linux

package tree

func linkFree(string) bool { return false }
