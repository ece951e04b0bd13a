package hardening

import (
	"maps"
	"slices"

	"github.com/nodeagent/nodeagent/internal/charset"
	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/internal/diag"
)

func renderGroups(configured map[string][]string, out *desired.State, r diag.Report) {
	// Each of these groups is a way to root.
	leave := map[string][]string{"core": {"docker", "rkt", "wheel"}}
	maps.Copy(leave, configured)
	for _, user := range slices.Sorted(maps.Keys(leave)) {
		if !isAccountName(user) {
			r.Key(user).Errorf("%q is not a user's name", user)
		}
		for i, group := range leave[user] {
			if !isAccountName(group) {
				r.At(user).Index(i).Errorf("%q is not a group's name", group).Hintf("give one name for each entry")
			}
		}
		for _, group := range slices.Compact(slices.Sorted(slices.Values(leave[user]))) {
			out.LeaveGroups = append(out.LeaveGroups, desired.Membership{User: user, Group: group})
		}
	}
}

func isAccountName(s string) bool { return charset.Only(s, "._-") && s[0] != '-' && len(s) <= 32 }
