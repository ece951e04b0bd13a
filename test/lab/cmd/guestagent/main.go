// Guestagent runs the tests' commands inside the guest. It takes the place of sshd, whose
// handshake and login session cost seconds under emulation. It has no authentication: the guest's
// only network is a tap in a namespace that the test made.
package main

import (
	"bytes"
	"encoding/json"
	"log"
	"net/http"
	"os/exec"
	"time"
)

// result mirrors lab.Result.
type result struct {
	Stdout, Stderr string
	ExitCode       int
}

func main() {
	http.HandleFunc("POST /run", run)
	log.Fatal(http.ListenAndServe(":7000", nil))
}

// run executes the query's script with the request body as its standard input.
func run(w http.ResponseWriter, r *http.Request) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(r.Context(), "/bin/bash", "-e", "-o", "pipefail", "-c", r.URL.Query().Get("script"))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = r.Body, &stdout, &stderr
	// A process left in the background may hold the pipes open for ever.
	cmd.WaitDelay = time.Second

	if err := cmd.Run(); cmd.ProcessState == nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	if err := json.NewEncoder(w).Encode(result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}); err != nil {
		log.Print(err)
	}
}
