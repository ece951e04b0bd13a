package paths

// TeleportCADir holds Teleport's copy of trust.certificates.
const TeleportCADir = "/etc/teleport-ca"

// The time daemons' files.
const (
	ChronyDropIn    = "/etc/chrony/conf.d/nodeagent.conf"
	TimesyncdDropIn = "/etc/systemd/timesyncd.conf.d/99-nodeagent.conf"
	NTPConfig       = "/etc/ntp.conf"
)

// The time daemons. chrony's unit has one name on Flatcar, and another on Debian.
const (
	ChronydUnit   = "chronyd.service"
	ChronyUnit    = "chrony.service"
	TimesyncdUnit = "systemd-timesyncd.service"
	NTPUnit       = "ntpd.service"
)

// DeniedModules sorts early, because modprobe follows the first line that names a module.
const DeniedModules = "/etc/modprobe.d/00-nodeagent.conf"
