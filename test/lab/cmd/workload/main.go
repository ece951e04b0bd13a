// Workload is the only program in the lab's container images: it idles until it is told to stop,
// which serves for the pause image too.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)
	fmt.Println("workload running")
	<-stop
}
