// Package buildinfo says which build of nodeagent this is.
package buildinfo

import (
	"cmp"
	"runtime"
	"runtime/debug"
)

// Set by the linker in make's builds and in releases. go install records the same by itself.
var version, commit string

// Info describes the running binary.
type Info struct {
	Version  string `json:"version"`
	Commit   string `json:"commit"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Get returns the build's description.
func Get() Info {
	info := Info{Version: version, Commit: commit, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if build, ok := debug.ReadBuildInfo(); ok {
		info.Version = cmp.Or(version, build.Main.Version)
		for _, s := range build.Settings {
			if s.Key == "vcs.revision" {
				info.Commit = cmp.Or(commit, s.Value)
			}
		}
	}
	info.Version, info.Commit = cmp.Or(info.Version, "(devel)"), cmp.Or(info.Commit, "unknown")
	return info
}
