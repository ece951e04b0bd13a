package containerd

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const (
	unlimited = math.MaxUint64
	// The default of the sysctl fs.nr_open, and the most that a 64-bit kernel lets it be.
	defaultOpenFiles, mostOpenFiles = 1 << 20, math.MaxInt32 &^ 63
)

// rlimitNames are those of getrlimit(2).
var rlimitNames = []string{
	"as", "core", "cpu", "data", "fsize", "locks", "memlock", "msgqueue", "nice", "nofile", "nproc", "rss", "rtprio",
	"rttime", "sigpending", "stack",
}

// ociRlimit is one limit in an OCI spec.
type ociRlimit struct {
	Type string `json:"type"`
	Hard uint64 `json:"hard"`
	Soft uint64 `json:"soft"`
}

func (c Config) rlimits(in feature.Input, r diag.Report) []ociRlimit {
	var limits []ociRlimit
	for _, name := range slices.Sorted(maps.Keys(c.Rlimits)) {
		if !slices.Contains(rlimitNames, name) {
			r.Key(name).Errorf("%q is not a resource limit", name).Suggest(strings.TrimPrefix(name, "RLIMIT_"), rlimitNames)
			continue
		}
		soft, softOK := parseLimit(c.Rlimits[name].Soft, r.At(name, "soft"))
		hard, hardOK := parseLimit(c.Rlimits[name].Hard, r.At(name, "hard"))
		switch {
		case !softOK || !hardOK:
		case soft > hard:
			r.At(name, "soft").Errorf("the soft limit is above the hard one, so no container could start").Hintf("lower it, or raise hard")
		case name == "nofile":
			checkOpenFiles(hard, in, r.At(name, "hard"))
		}
		limits = append(limits, ociRlimit{Type: "RLIMIT_" + strings.ToUpper(name), Hard: hard, Soft: soft})
	}
	return limits
}

func parseLimit(text string, r diag.Report) (limit uint64, ok bool) {
	if text == "unlimited" {
		return unlimited, true
	}
	limit, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		r.Errorf("%q is not a limit", text).Hintf("write a whole number without a unit, or unlimited")
	}
	return limit, err == nil
}

// checkOpenFiles guards the one limit that even root cannot raise at will.
func checkOpenFiles(hard uint64, in feature.Input, r diag.Report) {
	sysctl, configured := in.Sysctl("fs.nr_open")
	switch {
	case hard > mostOpenFiles:
		r.Errorf("no kernel allows so many open files, so no container could start").Hintf("write a number such as %d", defaultOpenFiles)
	case sysctl != "" && hard > uint64(configured):
		r.Errorf("this is above fs.nr_open in hardening.sysctls, so no container could start").Hintf("lower it, or raise that sysctl")
	case sysctl == "" && hard > defaultOpenFiles:
		r.Warnf("no container starts if this is above the sysctl fs.nr_open, which is %d unless the image raises it", defaultOpenFiles).
			Hintf("set fs.nr_open in hardening.sysctls")
	}
}

// baseSpecFile is containerd's default spec with the limits, because a base spec takes the default's place whole.
// containerd reads it when it starts.
func baseSpecFile(rules rules, limits []ociRlimit) desired.File {
	// The spec is generated JSON, and the limits are numbers, so none of this can fail.
	var spec, process map[string]json.RawMessage
	_ = json.Unmarshal(rules.release.BaseSpec(), &spec)
	_ = json.Unmarshal(spec["process"], &process)
	process["rlimits"], _ = json.Marshal(limits)
	spec["process"], _ = json.Marshal(process)
	content, _ := json.MarshalIndent(spec, "", "  ")
	return desired.File{Path: paths.ContainerdBaseSpec, Mode: 0o644, Content: append(content, '\n'), Effects: restart()}
}
