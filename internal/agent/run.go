package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/model/change"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// run is one command under way, and the report that it builds up.
type run struct {
	*report.Run
	agent  *Agent
	engine *engine.Engine

	began, phaseBegan time.Time
	// inputs holds every config seen, for its secrets.
	inputs []*input
	// What has been asked of the machine already, and is not asked again.
	machine        *facts.Facts
	azure          *facts.Azure
	addressAwaited bool
	// reported is set if the node reported to its Node before this run.
	reported bool
}

func (a *Agent) begin(command string, mode engine.Mode) *run {
	began := time.Now()
	return &run{
		Run: &report.Run{
			Command: command, Live: a.Live != nil, ConfigPaths: a.ConfigPaths,
			Changes: []change.Change{}, Effects: []desired.Effect{},
		},
		agent: a, engine: a.newEngine(mode), began: began, phaseBegan: began,
	}
}

// open takes the lock, and undoes any run that was cut short.
func (r *run) open(ctx context.Context) error {
	if err := r.engine.Lock(ctx); err != nil {
		return err
	}
	r.reported = r.agent.Reports()
	return r.engine.Recover(ctx)
}

func millis(d time.Duration) float64 { return float64(d.Microseconds()/100) / 10 }

// phase books the time since the last call.
func (r *run) phase(name string) {
	spent := millis(time.Since(r.phaseBegan))
	r.phaseBegan = time.Now()
	if i := slices.IndexFunc(r.Timings, func(t report.Timing) bool { return t.Phase == name }); i >= 0 {
		r.Timings[i].Millis = float64(int((r.Timings[i].Millis+spent)*10+0.5)) / 10
	} else {
		r.Timings = append(r.Timings, report.Timing{Phase: name, Millis: spent})
	}
}

func (r *run) note(text string) {
	if !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}

func (r *run) warn(code fault.Code, text string) {
	r.Warnings = append(r.Warnings, fault.Warning{Code: code, Message: text})
}

// recordConfig copies what a config says into the report.
func (r *run) recordConfig(in *input, res *Resolved) {
	r.ConfigHash = in.stored.Hash
	r.Problems = res.Problems
	r.Kubelet = nil
	r.Registries = nil
	if len(res.Problems.Errors()) > 0 || res.Partial() {
		return
	}
	r.Kubelet = &res.Kubelet
	for _, e := range in.Config.Containerd.Endpoints() {
		r.Registries = append(r.Registries, report.Endpoint{Registry: e.Registry, URL: e.URL, Upstream: e.Upstream, Credentials: !e.Credentials.IsZero()})
	}
}

// recordPlan copies a plan's changes and effects into the report.
func (r *run) recordPlan(p *engine.Plan) {
	r.Changes = append([]change.Change{}, p.Changes...)
	r.Effects = append([]desired.Effect{}, p.Effects...)
	r.Warnings = append(r.Warnings, p.Warnings...)
	for _, note := range p.Notes {
		r.note(note)
	}
	r.Outcome = report.Changed
	if p.Empty() {
		r.Outcome = report.Unchanged
	}
}

// refusal sums up a config's errors in one line, for where there is room for no more.
func refusal(problems diag.Problems) error {
	errs := problems.Errors()
	if len(errs) == 0 {
		return nil
	}
	first := errs[0]
	first.Hint = ""
	more := ""
	if len(errs) > 1 {
		more = fmt.Sprintf(" (and %d more)", len(errs)-1)
	}
	return fault.New(fault.ConfigInvalid, "%s%s", first, more)
}

// redactor knows the secrets of this run's configs and of the stored generations.
func (r *run) redactor() redact.Redactor {
	var secrets []string
	var shown []byte
	for _, in := range r.inputs {
		if in.Parsed {
			secrets = append(secrets, in.Secrets()...)
			shown = append(shown, in.RedactedYAML(nil)...)
		}
	}
	return redact.New(append(secrets, storedSecrets(r.engine.Record())...)...).Beside(shown)
}

// storedSecrets returns the secrets of the current and the previous generation.
func storedSecrets(record state.Record) []string {
	var secrets []string
	for _, g := range []*state.Generation{record.Current, record.Previous} {
		if g != nil {
			secrets = append(secrets, loadStored(g.Inputs).Secrets()...)
		}
	}
	return secrets
}

// end completes the report with the run's result.
func (r *run) end(err error) *report.Run {
	r.Warnings = append(r.Warnings, r.engine.Warnings...)
	r.Recovered = r.engine.Recovered
	if current := r.engine.Record().Current; current != nil {
		r.Generation = current.Number
	}
	if r.DryRun {
		r.Timings = nil // the same plan prints the same bytes
	}
	if err == nil && len(r.Warnings) == 0 {
		return r.Run
	}
	redactor := r.redactor()
	for i, w := range r.Warnings {
		r.Warnings[i].Message = charset.Collapse(redactor.Own(w.Message))
	}
	if err == nil {
		return r.Run
	}
	code := fault.CodeOf(err)
	r.Error = &report.Error{Code: code, Message: charset.Collapse(err.Error()), Hint: code.Fix()}
	if code != fault.ConfigInvalid { // a config's problems are written to be shown
		r.Error.Message = redactor.Own(r.Error.Message)
	}
	if failed, ok := errors.AsType[*fault.Error](err); ok {
		for _, line := range failed.Logs {
			r.Error.Logs = append(r.Error.Logs, redactor.Text(line))
		}
	}
	_, isUndone := errors.AsType[*engine.RolledBack](err)
	switch {
	case r.Outcome == report.LastGood, r.Outcome == report.RolledBack, r.Outcome == report.Refused:
	case code == fault.ConfigInvalid, code == fault.Usage:
		r.Outcome = report.Refused
	case isUndone:
		r.Outcome = report.RolledBack
	default:
		r.Outcome = report.Failed
	}
	return r.Run
}
