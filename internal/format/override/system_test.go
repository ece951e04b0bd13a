package override_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/diagnose/diagnosetest"
	"github.com/nodeagent/nodeagent/internal/format/castore/castoretest"
	"github.com/nodeagent/nodeagent/internal/format/override"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const chronyConf = "/etc/chrony/chrony.conf"

// judge returns the overrides on a node on which one time daemon runs, each as "SUBJECT | ACTUAL | BY".
func judge(t *testing.T, running string, theirs files) string {
	config := fmt.Sprintf("time: {servers: [ntp.test]}\nhardening: {denyModules: [sctp, usb-storage]}\ntrust: {certificates: {corp: %q}}\n", castoretest.New(t, "Corp", 1).PEM())
	n := diagnosetest.New(t, config,
		facts.File{Path: usr + "chronyd.service", Content: []byte("[Service]\nEnvironmentFile=-/etc/sysconfig/chronyd\nExecStart=/usr/sbin/chronyd -n $OPTIONS -F 2")},
		facts.File{Path: usr + "ntpd.service", Content: []byte("[Service]\nExecStart=/usr/sbin/ntpd -g -n")},
		facts.File{Path: chronyConf, Content: []byte("confdir /etc/chrony/conf.d\n#pool a.test prefer\nsourcedir /etc/chrony/sources.d\nrefclock PHC /dev/ptp_hyperv stratum 2\n")})
	theirs.put(t, n)
	live := override.Live{Started: func(unit string) (started time.Time) {
		if unit == running+".service" {
			started = time.Now()
		}
		return started
	}}
	var found []string
	for _, o := range override.Find(n.Root, live, n.Snapshot().Resolved.Node).Overrides {
		found = append(found, o.Subject+" | "+o.Actual+" | "+o.By)
	}
	return strings.Join(found, "\n")
}

func TestWhoWinsOverTheSystemsSettings(t *testing.T) {
	const (
		ignored   = "/etc/chrony/conf.d/nodeagent.conf | ignored | "
		timesyncd = "/etc/systemd/timesyncd.conf.d/"
		modprobe  = "/etc/modprobe.d/"
		env       = etc + "containerd.service.d/99-x.conf"
	)
	for name, c := range map[string]struct {
		running string
		theirs  files
		want    string
	}{
		"the stock image":      {"chronyd", nil, ""},
		"no daemon":            {"", nil, "time.servers | none of chrony, systemd-timesyncd and ntpd is running | "},
		"no confdir":           {"chronyd", files{chronyConf: "pool a.test\ninclude " + chronyConf}, ignored + chronyConf},
		"an idle daemon's":     {"ntpd", files{chronyConf: "pool a.test"}, ""},
		"an include":           {"chronyd", files{chronyConf: "Include /etc/chrony/conf.d/*.conf"}, ""},
		"an earlier confdir":   {"chronyd", files{chronyConf: "confdir /run/c /etc/chrony/conf.d", "/run/c/nodeagent.conf": ""}, ignored + chronyConf},
		"another main file":    {"chronyd", files{"/etc/sysconfig/chronyd": `OPTIONS="-f /x.conf"`, "/x.conf": "rtcsync"}, ignored + "/x.conf"},
		"a preferred source":   {"chronyd", files{"/etc/chrony/sources.d/a.sources": "\nserver b.test prefer"}, "chrony's first choice | shared with a source that has the option prefer | /etc/chrony/sources.d/a.sources:2"},
		"another ntp.conf":     {"ntpd", files{etc + "ntpd.service.d/x.conf": "[Service]\nExecStart=\nExecStart=/usr/sbin/ntpd -c/x.conf"}, "/etc/ntp.conf | ignored | " + etc + "ntpd.service.d/x.conf"},
		"servers after ours":   {"systemd-timesyncd", files{timesyncd + "zz.conf": "[Time]\nNTP=b.test", timesyncd + "10-a.conf": "[Time]\nNTP=\nNTP=c.test"}, ""},
		"servers in our place": {"systemd-timesyncd", files{timesyncd + "zz.conf": "[Time]\nNTP=\nNTP=b.test"}, "timesyncd NTP | b.test | " + timesyncd + "zz.conf"},

		"a later install":    {"chronyd", files{modprobe + "sctp.conf": "install sctp /sbin/modprobe -i sctp\nsoftdep sctp pre: a"}, ""},
		"an earlier denial":  {"chronyd", files{modprobe + "00-cis.conf": "install sctp /bin/true"}, ""},
		"an earlier install": {"chronyd", files{modprobe + "00-a.conf": "#\ninstall usb-* \\\n /sbin/modprobe -i $MODPROBE_MODULE"}, "usb_storage | loadable | " + modprobe + "00-a.conf:2"},
		"an earlier softdep": {"chronyd", files{modprobe + "00-a.conf": "softdep sctp post: a"}, "sctp | loadable | " + modprobe + "00-a.conf:1"},
		"a loaded module":    {"chronyd", files{"/sys/module/usb_storage/initstate": "live"}, "usb_storage | loaded already, so denying it waits for a reboot | "},
		"a built-in module": {
			"chronyd", files{"/proc/sys/kernel/osrelease": "6.6\n", "/lib/modules/6.6/modules.builtin": "kernel/drivers/usb/usb-storage.ko\n"},
			"usb_storage | built into the kernel, so it cannot be denied | ",
		},

		"another bundle":          {"chronyd", files{env: "[Service]\nEnvironment=SSL_CERT_FILE=/x.pem"}, ""},
		"one more directory":      {"chronyd", files{env: "[Service]\nEnvironment=SSL_CERT_FILE=/x.pem SSL_CERT_DIR=/x:/etc/ssl/certs/"}, ""},
		"another bundle and dirs": {"chronyd", files{env: "[Service]\nEnvironment=SSL_CERT_FILE=/x.pem SSL_CERT_DIR=/x"}, "the CAs of containerd.service | those of SSL_CERT_FILE and SSL_CERT_DIR | " + env},
	} {
		if got := judge(t, c.running, c.theirs); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}
