// Package lab boots an emulated node.
package lab
