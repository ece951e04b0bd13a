package hardening

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/accounts"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

func renderGroups(configured map[string][]string, f facts.Facts, out *desired.State, r diag.Report) {
	imageGroups, _ := f.File(facts.ImageGroups)
	// Each of these groups is a way to root.
	leave := map[string][]string{"core": {"docker", "rkt", "wheel"}}
	maps.Copy(leave, configured)
	for _, user := range slices.Sorted(maps.Keys(leave)) {
		if !accounts.ValidName(user) {
			r.Key(user).Errorf("%q is not a user's name", user)
		}
		for i, group := range leave[user] {
			if !accounts.ValidName(group) {
				r.At(user).Index(i).Errorf("%q is not a group's name", group).Hintf("give one name for each entry")
			}
		}
		var kept []string
		for _, group := range slices.Compact(slices.Sorted(slices.Values(leave[user]))) {
			m := desired.Membership{User: user, Group: group}
			out.LeaveGroups = append(out.LeaveGroups, m)
			if accounts.IsMember(imageGroups, user, group) {
				out.KeptGroups = append(out.KeptGroups, m)
				kept = append(kept, group)
			}
		}
		if len(kept) > 0 {
			r.At(user).Warnf("%s stays in %s: the read-only %s lists it there too", user, strings.Join(kept, " and "), facts.ImageGroups).
				Hintf("treat a login as %s as a login as root; to accept that, set hardening.leaveGroups.%[1]s to []", user)
		}
	}
}
