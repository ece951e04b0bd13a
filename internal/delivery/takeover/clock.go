package takeover

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
)

const clockJob = "nodeagent gives the time daemon its servers"

var (
	timeDaemons = []string{"chronyd.service", "chrony.service", "systemd-timesyncd.service", "ntpd.service", "ntp.service", "ntpsec.service"}
	timeConfigs = []string{
		"/etc/systemd/timesyncd.conf", "/etc/systemd/timesyncd.conf.d/*.conf", "/etc/ntp.conf", "/etc/ntpsec/ntp.conf",
		"/etc/chrony.conf", "/etc/chrony/chrony.conf", "/etc/chrony/conf.d/*.conf", "/etc/chrony/sources.d/*.sources", "/etc/chrony.d/*",
	}
)

func (j *Jobs) setsClock() bool { return len(j.loaded.Config.Time.Servers) > 0 }

func (j *Jobs) isTimeDaemon(unit string) bool {
	return j.setsClock() && slices.Contains(timeDaemons, unit)
}

func (j *Jobs) isTimeConfig(name string) bool {
	return j.setsClock() && slices.ContainsFunc(timeConfigs, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // the patterns are valid
		return matched
	})
}

// findClock leaves alone what chooses a daemon, since each one that the image has gets the servers.
func (s *search) findClock() {
	if !s.setsClock() {
		return
	}
	for _, f := range s.spec.Files {
		if !s.isCustom(f.Path) && s.isTimeConfig(f.Path) {
			s.add(Overlap{Node: f.Node, What: describe(f), Why: clockJob, Conflict: true, Loss: s.lostClock(f)})
		}
	}
	// Cluster API makes a config file of this section.
	if ntp := s.spec.Node.Get("ntp"); ntp != nil && ntp.Text("enabled") != "false" {
		theirs := settings{}
		for _, server := range ntp.Items("servers") {
			theirs.setTimeServers(server.Text())
		}
		s.add(Overlap{Node: ntp, What: "the section ntp", Why: clockJob, Conflict: true, Loss: theirs.minus(s.ourTimeServers())})
	}
}

func (j *Jobs) ourTimeServers() settings {
	ours := settings{}
	ours.setTimeServers(j.loaded.Config.Time.Servers...)
	return ours
}

func (into settings) setTimeServers(servers ...string) {
	for _, server := range servers {
		into["the server "+strings.ToLower(server)] = ""
	}
}

// lostClock reads timesyncd's options, or the directives that chrony and ntpd write alike.
func (s *search) lostClock(f kubeadmspec.File) Loss {
	if !f.Known {
		return lose(unseen)
	}
	theirs := settings{}
	if strings.Contains(f.Path, "timesyncd") {
		for _, o := range unitfile.Parse(f.Content) {
			if o.Name == "NTP" {
				theirs.setTimeServers(strings.Fields(strings.ReplaceAll(o.Value, ",", " "))...)
			} else {
				theirs[o.Name] = ""
			}
		}
		return theirs.minus(s.ourTimeServers())
	}
	for line := range strings.Lines(string(f.Content)) {
		line, _, _ = strings.Cut(line, "#")
		switch words := strings.Fields(line); {
		case len(words) == 0, strings.ContainsAny(words[0][:1], "!;%"), words[0] == "driftfile":
		case len(words) > 1 && (words[0] == "server" || words[0] == "pool"):
			theirs.setTimeServers(words[1])
			for _, option := range []string{"minpoll", "maxpoll", "key", "nts", "prefer", "port"} {
				if slices.Contains(words[2:], option) {
					theirs[option] = ""
				}
			}
		default:
			theirs[words[0]] = ""
		}
	}
	return theirs.minus(s.ourTimeServers())
}
