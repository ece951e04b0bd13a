package helmimport

import (
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/feature/files"
	"github.com/nodeagent/nodeagent/internal/format/certs"
	"github.com/nodeagent/nodeagent/internal/format/shell"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

const readEarly = "the first boot reads it before nodeagent runs"

// keptPaths are those at which a file of the config would not do what the chart's does. The first match counts.
var keptPaths = []struct {
	why, hint string
	dirs      []string
}{
	{"it belongs to kubeadm and the programs that it starts", "", []string{"/etc/kubernetes"}},
	{"containerd's config is nodeagent's", "set it in the containerd section; inject --replace says what the file would lose", []string{"/etc/containerd"}},
	{readEarly, "hardening.sysctls can take its place", []string{"/etc/sysctl.d", "/etc/sysctl.conf"}},
	{readEarly, "hardening.kernelModules and .denyModules can take its place", []string{"/etc/modules-load.d", "/etc/modprobe.d"}},
	{readEarly, "auditd.rules can take its place", []string{"/etc/audit"}},
	{readEarly, "time.servers can take its place", []string{"/etc/chrony", "/etc/chrony.conf", "/etc/ntp.conf", "/etc/systemd/timesyncd.conf.d"}},
	{readEarly, "put its text under units", []string{"/etc/systemd/system"}},
	{readEarly, "", []string{
		"/etc/systemd", "/etc/udev", "/etc/tmpfiles.d", "/etc/sysusers.d", "/etc/extensions", "/etc/flatcar", "/etc/selinux", "/etc/ssh",
		"/etc/fstab", "/etc/crypttab", "/etc/hostname", "/etc/resolv.conf", "/etc/multipath.conf", "/etc/waagent.conf", "/oem",
	}},
}

// file carries one of the chart's files over. calls are the custom commands, and staying is the text of the units that stay.
func (c *converter) file(item value, calls []shell.Call, staying string) {
	item.seen.whole = true
	name := item.at("path").text()
	f, source, why := c.readFile(item)
	hint := ""
	if why == "" {
		why, hint = whyFileStays(name, calls, staying)
	}
	if why != "" {
		item.staysWith(name+": "+why, hint)
		return
	}

	authority, isAuthority := certs.AuthorityName(name)
	isAuthority = isAuthority && slices.ContainsFunc(calls, func(call shell.Call) bool { return certs.UpdatesBundle(call.Program) })
	if _, taken := c.config.Trust.Certificates[authority]; taken {
		authority = path.Base(name)
	}
	// A CA that is also read by its path has to be there too. Its own entry is one mention.
	isFile := !isAuthority || strings.Count(strings.Join(c.values.node.Texts(), "\n"), name) > 1
	if source != "" {
		f.Secret = spec.Secret{File: c.secretFileFor(name, isAuthority)}
	}
	refusal := c.try(func(out *config.NodeConfig) {
		if isAuthority && f.Content != nil {
			put(&out.Trust.Certificates, authority, spec.NewSecret(*f.Content))
		} else if isAuthority {
			put(&out.Trust.Certificates, authority, f.Secret)
		}
		if isFile {
			put(&out.Files, name, f)
		}
	})
	if refusal != "" {
		item.stays(refusal)
		return
	}

	at := []string{"files", name}
	c.from(item, at...)
	if isAuthority {
		at = []string{"trust", "certificates", authority}
		c.from(item, at...)
	}
	if source != "" {
		c.comment("The chart has this as "+name+", from the Secret "+source+".", at...)
		hint := "once the values no longer list it, give inject --secret-from " + f.Secret.File + "=" + source
		if item.at("encoding").text() != "" {
			hint += ", which does not decode it: first replace the Secret's base64 text by the content itself"
		}
		item.report(diag.Note, hint,
			"%s is carried over as a secret, since its content is in the Secret %s; inject --replace keeps taking it from there", name, source)
	}
}

// readFile returns a file without its secret, and NAME/KEY if it has one. Or it says why the config cannot hold it.
func (c *converter) readFile(item value) (f files.File, source, why string) {
	f.Mode = item.at("permissions").text()
	if mode, err := strconv.ParseUint(f.Mode, 8, 32); err == nil {
		f.Mode = fmt.Sprintf("%04o", mode)
	}
	if owner := item.at("owner").text(); owner != "root:root" && owner != "root" {
		f.Owner = owner
	}
	secret := item.at("contentFrom.secret")
	content := item.at("content")
	switch encoding := item.at("encoding").text(); {
	case item.at("append").enabled():
		return f, "", "it is appended to a file, and nodeagent writes only whole ones"
	case encoding != "" && encoding != "base64":
		return f, "", "it is compressed"
	case secret.node.IsSet():
		source = secret.at("name").text() + "/" + secret.at("key").text()
		if secret.at("prependClusterNameAsPrefix").enabled() {
			source = c.clusterName() + "-" + source
		}
	case !content.node.IsSet():
		return f, "", "it names no Secret"
	case encoding == "":
		f.Content = new(content.text())
	default:
		decoded, err := base64.StdEncoding.DecodeString(content.text())
		if err != nil || !utf8.Valid(decoded) {
			return f, "", "its content is not text"
		}
		f.Content = new(string(decoded))
	}
	return f, source, ""
}

func whyFileStays(name string, calls []shell.Call, staying string) (why, hint string) {
	for _, kept := range keptPaths {
		if slices.ContainsFunc(kept.dirs, func(dir string) bool { return paths.Within(name, dir) }) {
			return kept.why, kept.hint
		}
	}
	switch {
	case slices.ContainsFunc(calls, func(call shell.Call) bool { return changes(call, name) }):
		return "a command changes it, which nodeagent would undo on the next boot", ""
	case shell.Mentions(staying, name):
		return "a unit that stays there needs it before nodeagent runs", ""
	}
	return "", ""
}

func changes(call shell.Call, name string) bool {
	return slices.Contains(call.Writes, name) ||
		slices.Contains([]string{"chmod", "chown", "chgrp", "mv"}, call.Program) && slices.Contains(call.Args, name)
}

// secretFileFor names a secret file after the path that is made from it. inject knows a CA by its base name.
func (c *converter) secretFileFor(name string, isAuthority bool) string {
	if isAuthority {
		name = path.Base(name)
	}
	base := secretsDir + asSecretKey(name)
	taken := append((&config.Loaded{Config: c.config}).SecretFiles(), secretsDir+teleportToken)
	file := base
	for n := 2; slices.Contains(taken, file); n++ {
		file = base + "-" + strconv.Itoa(n)
	}
	return file
}
