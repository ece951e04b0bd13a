// Package model holds plain data that every layer shares, in its subpackages. They import only each other.
package model
