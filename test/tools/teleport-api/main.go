// Teleport-api asks Teleport's own API module what the daemon would make of labels and proxy variables.
//
//	teleport-api keys KEY...     prints the label keys that Teleport refuses, each quoted on a line
//	teleport-api dial HOST:PORT  prints "direct", or what that address says when it is reached through the proxy
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/gravitational/teleport/api/client"
	"github.com/gravitational/teleport/api/types/common"
	"github.com/gravitational/teleport/api/utils"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "teleport-api:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) > 0 && args[0] == "keys":
		for _, key := range args[1:] {
			if !common.IsValidLabelKey(key) {
				fmt.Printf("%q\n", key)
			}
		}
		return nil
	case len(args) == 2 && args[0] == "dial":
		return dial(args[1])
	}
	return errors.New("give keys KEY... or dial HOST:PORT")
}

// dial never connects to the address itself.
func dial(address string) error {
	proxy := utils.GetProxyURL(address)
	if proxy == nil {
		fmt.Print("direct")
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	// Teleport's own clients pass this option, without which no https proxy can be dialled.
	conn, err := client.DialProxy(ctx, proxy, address, client.WithInsecureSkipVerify(false))
	if err != nil {
		return err
	}
	_, err = io.Copy(os.Stdout, conn)
	return errors.Join(err, conn.Close())
}
