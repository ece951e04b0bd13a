package hardening

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/sysctlconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// maxSysctlValue keeps a value within the one page that the kernel reads from a write.
const maxSysctlValue = 4095

func (c Config) renderSysctls(in feature.Input, out *desired.State, r diag.Report) {
	sysctls := c.sysctls(r)
	content := []byte(desired.Header)
	for _, s := range sysctls {
		if s.spelling != "" {
			s.checkFit(in, r.At("sysctls", s.spelling))
		}
		setting := desired.Sysctl{Key: s.key, Value: s.value, Floor: s.floor, Optional: s.optional}
		if s.kubelet {
			setting.Otherwise = "the kubelet does not start with that"
		}
		out.Sysctls = append(out.Sysctls, setting)
		if !s.floor {
			content = sysctlconf.Append(content, s.key, s.value, s.optional)
		}
	}
	out.Files = append(out.Files, desired.File{Path: sysctlconf.File, Mode: 0o644, Content: content})
}

// sysctls returns the defaults, less those skipped, with the configured values on top, sorted by key.
func (c Config) sysctls(r diag.Report) []sysctl {
	defaults := map[string]sysctl{}
	for _, s := range defaultSysctls() {
		defaults[s.key] = s
	}
	chosen := maps.Clone(defaults)
	for i, key := range c.SkipSysctls {
		at := r.At("skipSysctls").Index(i)
		switch s, ok := defaults[sysctlconf.Canonical(key)]; {
		case !ok:
			at.Errorf("%q is not a default sysctl", key).Suggest(key, slices.Collect(maps.Keys(defaults)))
		case s.kubelet:
			at.Errorf("%s cannot be skipped: the kubelet needs it to be %s", s.key, s.value).Hintf(protectHint)
		default:
			delete(chosen, s.key)
		}
	}

	r = r.At("sysctls")
	for _, spelling := range slices.Sorted(maps.Keys(c.Sysctls)) {
		key := sysctlconf.Canonical(spelling)
		if !checkSysctlKey(spelling, r.Key(spelling)) {
			continue
		}
		if other := chosen[key].spelling; other != "" {
			r.Key(spelling).Errorf("%q and %q are the same sysctl", other, spelling).Hintf("keep one of them")
			continue
		}
		s := defaults[key]
		s.key = key
		s.spelling = spelling
		s.optional = false
		if s.set(c.Sysctls[spelling], r.At(spelling)) {
			chosen[key] = s
		}
	}
	return slices.SortedFunc(maps.Values(chosen), func(a, b sysctl) int { return strings.Compare(a.key, b.key) })
}

const protectHint = "remove this entry; with protectKernelDefaults the kubelet demands its own value, and without it the kubelet sets that value"

func checkSysctlKey(key string, r diag.Report) bool {
	elems := strings.Split(sysctlconf.Path(key), "/")
	// Path drops empty elements, so a key that got shorter had one.
	wellFormed := len(elems) > 1 && len(sysctlconf.Path(key)) == len(key) && !slices.Contains(elems, "..")
	switch {
	case strings.ContainsAny(key, "*?["):
		r.Errorf("%q is a pattern", key).Hintf("name each sysctl; for interfaces, set the keys under all and default")
		return false
	case !wellFormed || !charset.Only(key, "._/:@+-") || !charset.Only(elems[0], "_"):
		r.Errorf("%q is not a sysctl's name", key).Hintf("write it like net.core.somaxconn")
		return false
	}
	known := []string{"abi", "crypto", "debug", "dev", "fs", "kernel", "net", "sunrpc", "user", "vm"}
	if !slices.Contains(known, elems[0]) {
		r.Warnf("%q is not a usual group of sysctls", elems[0]).Suggest(elems[0], known)
	}
	return true
}

// set replaces the value that s has by default, if any, and reports whether the new one is usable.
func (s *sysctl) set(raw string, r diag.Report) bool {
	value := charset.Collapse(raw)
	switch {
	case !charset.OneLine(strings.TrimSpace(raw)):
		r.Errorf("the value has a line break or a control character").Hintf("write it on one line")
	case value == "":
		r.Errorf("the value is empty").Hintf("to leave a default alone, list it in hardening.skipSysctls")
	case len(value) > maxSysctlValue:
		r.Errorf("the value is longer than %d bytes", maxSysctlValue)
	case s.kubelet && value != s.value:
		r.Errorf("%q does not suit the kubelet, which demands %s", value, s.value).Hintf(protectHint)
	case value == "true" || value == "false":
		r.Errorf("the kernel does not read %q", value).Hintf("write 1 for true and 0 for false")
	case (s.floor || isDecimal(s.value)) && !isDecimal(value):
		r.Errorf("%q is not a whole number from 0 to 2147483647", value).Hintf("write plain digits, as in %s", s.value)
	default:
		s.value = value
		return s.checkValue(r)
	}
	return false
}

// isDecimal refuses a leading zero, which the kernel reads as octal.
func isDecimal(s string) bool {
	n, err := strconv.ParseUint(s, 10, 31)
	return err == nil && strconv.FormatUint(n, 10) == s
}
