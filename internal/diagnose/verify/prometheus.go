package verify

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// maxFindingSeries keeps a node that was never configured from flooding Prometheus. The totals stay exact.
const maxFindingSeries = 100

// Prometheus returns the report in the text exposition format, as node-exporter's textfile collector reads it.
// The format is a few lines to write, and Prometheus' client library would add megabytes to the binary.
func (r *Report) Prometheus() []byte {
	var e exposition
	e.family("nodeagent_verify_success", "Whether the last verification could check everything that it should.")
	e.sample(number(r.Error == nil))
	e.family("nodeagent_verify_timestamp_seconds", "When the last verification ran.")
	e.sample(r.Time.Unix())
	if r.Error != nil {
		e.family("nodeagent_verify_error", "Why the last verification is incomplete.")
		e.sample(1, "code", string(r.Error.Code))
	}
	e.family("nodeagent_verify_findings", "The number of findings.")
	for _, severity := range []diag.Severity{diag.Error, diag.Warning} {
		e.sample(int64(r.Count(severity)), "severity", string(severity))
	}
	e.family("nodeagent_verify_finding", "One way in which the node differs from its config.")
	for _, f := range r.Findings[:min(len(r.Findings), maxFindingSeries)] {
		e.sample(1, "code", string(f.Code), "severity", string(f.Severity), "subject", f.Subject)
	}
	if r.ConfigHash != "" || r.AppliedHash != "" {
		e.family("nodeagent_config_info", "The hashes of the config compared with, and of the one last applied.")
		e.sample(1, "hash", r.ConfigHash, "applied_hash", r.AppliedHash)
	}
	e.family("nodeagent_certificate_expiry_timestamp_seconds", "When a certificate of the kubelet or the control plane expires.")
	for _, c := range r.Certificates {
		e.sample(c.NotAfter.Unix(), "path", c.Path)
	}
	e.family("nodeagent_cis_check", "The result of a CIS worker check.")
	for _, c := range r.CIS {
		e.sample(1, "id", c.ID, "result", string(c.Result))
	}
	return e.out.Bytes()
}

func number(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// exposition writes gauges. A family without samples leaves no trace.
type exposition struct {
	out        bytes.Buffer
	name, help string
	series     map[string]bool
}

func (e *exposition) family(name, help string) {
	e.name = name
	e.help = help
	e.series = map[string]bool{}
}

// sample takes labels as pairs of name and value. It drops a repeat, for which a collector refuses the file.
func (e *exposition) sample(value int64, labels ...string) {
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var pairs []string
	for i := 0; i < len(labels); i += 2 {
		pairs = append(pairs, labels[i]+`="`+escaper.Replace(strings.ToValidUTF8(labels[i+1], "?"))+`"`)
	}
	series := e.name
	if len(pairs) > 0 {
		series += "{" + strings.Join(pairs, ",") + "}"
	}
	if len(e.series) == 0 {
		fmt.Fprintf(&e.out, "# HELP %s %s\n# TYPE %[1]s gauge\n", e.name, e.help)
	}
	if !e.series[series] {
		e.series[series] = true
		fmt.Fprintf(&e.out, "%s %d\n", series, value)
	}
}
