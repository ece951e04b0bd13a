package containerd

import (
	"maps"
	"net/textproto"
	"slices"
	"time"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

const authorization = "Authorization"

// reservedHeaders are set by containerd or by Go's client, which would drop ours or be misled by it.
var reservedHeaders = []string{
	"Accept", "Accept-Encoding", "Connection", "Content-Length", "Content-Type", "Host", "Range", "Trailer",
	"Transfer-Encoding", "Upgrade", "User-Agent",
}

// checkHeaders returns the headers by their canonical names, since containerd takes a name as it is spelt.
func checkHeaders(given map[string]spec.Secret, r diag.Report) map[string]spec.Secret {
	if len(given) == 0 {
		return nil
	}
	headers := map[string]spec.Secret{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		name, value := textproto.CanonicalMIMEHeaderKey(key), given[key]
		switch _, twice := headers[name]; {
		case !charset.Only(key, "-_."):
			r.Key(key).Errorf("%q is not a header's name", key).Hintf("write it like X-Tenant, with the value after the colon")
		case slices.Contains(reservedHeaders, name):
			r.Key(key).Errorf("containerd sets the header %s itself", name).Hintf("remove it")
		case twice:
			r.Key(key).Errorf("the header %s is given twice", name).Hintf("join the values with a comma")
		case !httpguts.ValidHeaderFieldValue(value.Reveal()) || !utf8.ValidString(value.Reveal()):
			r.At(key).Errorf("a header's value must be one line of UTF-8 text").Hintf("start a block with |- instead of |")
		default:
			headers[name] = value
		}
	}
	return headers
}

func checkDialTimeout(text string, r diag.Report) time.Duration {
	timeout, err := time.ParseDuration(text)
	if text != "" && (err != nil || timeout <= 0) {
		r.Errorf("%q is not a duration above 0", text).Hintf("write it like 1s or 500ms")
	}
	return timeout
}

func (c Config) warnOfDialTimeouts(rules rules, r diag.Report) {
	for _, name := range slices.Sorted(maps.Keys(c.Registries)) {
		for i, m := range c.Registries[name].Mirrors {
			if m.DialTimeout != "" && !rules.dialTimeout {
				r.At(name, "mirrors").Index(i).At("dialTimeout").Warnf("containerd %s has no such setting, and waits 30s for a connection", rules.version).
					Hintf("it takes effect on an image with containerd 2.1 or later")
			}
		}
	}
}
