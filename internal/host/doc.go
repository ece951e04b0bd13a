// Package host holds what talks to the machine and the network, in its subpackages. They decide nothing.
package host
