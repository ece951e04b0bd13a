// Command nodeagent configures a Kubernetes node from one file.
package main

import (
	"os"

	"github.com/nodeagent/nodeagent/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
