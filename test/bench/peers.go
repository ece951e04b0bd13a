package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	floorName         = "The floor"
	parallelFloorName = "The floor, syncing in parallel"
	cloudInitName     = "cloud-init's `write_files`"
)

// file is an entry that nodeagent wrote. Its kind is d, l or f.
type file struct {
	path    string
	kind    rune
	mode    fs.FileMode
	content string
}

// readFiles leaves out what freshRoot makes, and the programs' own records.
func readFiles(root string) (files []file) {
	check(filepath.Walk(root, func(name string, info fs.FileInfo, err error) error {
		f := file{path: strings.TrimPrefix(name, root), kind: 'f', mode: info.Mode().Perm()}
		switch {
		case f.path == "/etc/nodeagent", f.path == "/var/lib/nodeagent", f.path == "/etc/selinux":
			return filepath.SkipDir
		case f.path == "", f.path == "/etc", f.path == "/etc/.ignition-result.json":
			return err
		case info.IsDir():
			f.kind = 'd'
		case info.Mode().IsRegular():
			f.content = string(must(os.ReadFile(name)))
		default:
			f.kind, f.content = 'l', must(os.Readlink(name))
		}
		files = append(files, f)
		return err
	}))
	return files
}

type peer struct {
	name string
	subject
	// plainOnly peers can write neither links nor empty directories.
	plainOnly bool
}

func (b bench) peers(files []file) []peer {
	return []peer{
		{name: floorName, subject: b.floor(files)},
		{name: parallelFloorName, subject: b.floor(files, "parallel")},
		{name: "A shell script", subject: b.shell(files)},
		{name: "Ignition's files stage", subject: b.ignition(files)},
		{name: cloudInitName, subject: b.cloudInit(files), plainOnly: true},
	}
}

// wrote reports whether a peer's result is as near to nodeagent's as it can get.
func (p peer) wrote(got, want []file) bool {
	if p.plainOnly {
		other := func(f file) bool { return f.kind != 'f' }
		got, want = slices.DeleteFunc(got, other), slices.DeleteFunc(slices.Clone(want), other)
	}
	return slices.Equal(got, want)
}

func (b bench) write(name, content string) string {
	check(os.MkdirAll(filepath.Dir(b.path(name)), 0o700))
	check(os.WriteFile(b.path(name), []byte(content), 0o700))
	return b.path(name)
}

func (b bench) floor(files []file, flags ...string) subject {
	var manifest strings.Builder
	for _, f := range files {
		fmt.Fprintf(&manifest, "%s\x00%c%o\x00%s\x00", f.path, f.kind, f.mode, f.content)
	}
	return subject{args: append([]string{b.path("floor"), b.write("manifest", manifest.String()), b.root()}, flags...), runs: 60}
}

func (b bench) shell(files []file) subject {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	script := "set -e\n"
	for _, f := range files {
		switch name := quote(b.root() + f.path); f.kind {
		case 'd':
			script += fmt.Sprintf("mkdir -m %o %s\n", f.mode, name)
		case 'l':
			script += fmt.Sprintf("ln -s %s %s\n", quote(f.content), name)
		default:
			script += fmt.Sprintf("printf %%s %s >%s\nchmod %o %[2]s\n", quote(f.content), name, f.mode)
		}
	}
	return subject{args: []string{"bash", b.write("script.sh", script)}, runs: 20}
}

// confined runs a script without a network, and with the directories that a peer writes to in memory.
// Setting that up is not counted.
func confined(setup, script string, runs int) subject {
	enter := []string{"unshare", "--mount", "--net", "sh", "-ec"}
	setup = "for d in /run /var/log /var/lib; do mount -t tmpfs none $d; done\n" + setup + "\n"
	return subject{args: append(slices.Clip(enter), setup+script), overhead: append(slices.Clip(enter), setup), runs: runs}
}

func (b bench) ignition(files []file) subject {
	type source struct {
		Source string `json:"source"`
	}
	type node struct {
		Path     string      `json:"path"`
		Mode     fs.FileMode `json:"mode,omitempty"`
		Target   string      `json:"target,omitempty"`
		Contents *source     `json:"contents,omitempty"`
	}
	var storage struct {
		Directories []node `json:"directories"`
		Files       []node `json:"files"`
		Links       []node `json:"links"`
	}
	for _, f := range files {
		switch f.kind {
		case 'd':
			storage.Directories = append(storage.Directories, node{Path: f.path, Mode: f.mode})
		case 'l':
			storage.Links = append(storage.Links, node{Path: f.path, Target: f.content})
		default:
			storage.Files = append(storage.Files, node{Path: f.path, Mode: f.mode, Contents: &source{"data:;base64," + base64.StdEncoding.EncodeToString([]byte(f.content))}})
		}
	}
	config := b.write("config.ign", fmt.Sprintf(`{"ignition":{"version":"3.3.0"},"storage":%s}`, must(json.Marshal(storage))))
	// The lab's guest has Debian's Ignition, which would bring an initramfs generator to this machine.
	found := must(filepath.Glob(os.Getenv("NODEAGENT_CACHE") + "/base-*/usr/lib/dracut/modules.d/30ignition/ignition"))
	if len(found) == 0 {
		log.Fatal("Ignition is missing; run .ci/install")
	}
	// Debian's build wants SELinux's config and setfiles. Flatcar's does not relabel.
	check(os.MkdirAll(b.path("stubs"), 0o700))
	check(os.Symlink("/bin/true", b.path("stubs/setfiles")))
	setup := fmt.Sprintf("mkdir -p %[1]s/etc/selinux; echo SELINUXTYPE=none >%[1]s/etc/selinux/config", b.root())
	return confined(setup, fmt.Sprintf("PATH=%s:$PATH exec %s -root %s -platform file -stage files -config-cache %s -log-to-stdout",
		b.path("stubs"), found[0], b.root(), config), 20)
}

func (b bench) cloudInit(files []file) subject {
	config := "#cloud-config\ndatasource_list: [NoCloud]\nwrite_files:\n"
	for _, f := range files {
		if f.kind == 'f' {
			config += fmt.Sprintf("- {path: %q, permissions: '%04o', encoding: b64, content: %q}\n", b.root()+f.path, f.mode, base64.StdEncoding.EncodeToString([]byte(f.content)))
		}
	}
	// Its whole configuration is ours, so that NoCloud is the only source that it knows. --force goes on without one.
	setup := "mount --bind " + filepath.Dir(b.write("cloud/cloud.cfg", config+"system_info: {distro: debian}\n")) + " /etc/cloud"
	return confined(setup, "exec cloud-init --force single --name write_files --frequency always", 10)
}
