package units

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

const maxDropInName = 200

// checkText refuses a unit or a drop-in that systemd would not read, or would pass over in part.
func checkText(name, text string, r diag.Report) {
	options, err := unitfile.ParseStrict([]byte(text))
	if err != nil {
		r.Errorf("this is not a unit's text: %s", err).
			Hintf("below a [Section], each line is NAME=VALUE or a comment; a long script belongs in files")
		return
	}
	if len(options) == 0 {
		r.Errorf("this sets nothing in any [Section]").Hintf("to mask a unit, use hardening.maskUnits")
	}
	sections := []string{"Unit", "Install"}
	if kind := path.Ext(name)[1:]; kind != "target" {
		sections = append(sections, strings.ToUpper(kind[:1])+kind[1:])
	}
	for _, o := range options {
		if !slices.Contains(sections, o.Section) && !strings.HasPrefix(o.Section, "X-") {
			r.Errorf("systemd ignores the section %q in such a unit", o.Section).Suggest(o.Section, sections)
			return
		}
	}
}
