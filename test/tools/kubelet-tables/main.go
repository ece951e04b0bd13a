// Command kubelet-tables writes kubeletapi's tables of fields, flags, feature gates and pause images.
//
// A program can link only one release of a module. So for each release this one builds the small programs in
// testdata against Kubernetes' packages and runs them, and asks that release's kubelet for its flags.
//
// Usage: kubelet-tables -o FILE, or kubelet-tables VERSION... to fill the cache for those releases alone.
package main

import (
	"flag"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"
)

// version names a release of k8s.io/kubernetes, and that of the k8s.io libraries with which it is built.
type version struct{ kubernetes, libraries string }

// pins gives the libraries that a release needs in another version than the rest.
var pins = map[string]map[string]string{"v1.29.6": {"k8s.io/apiserver": "v0.29.6"}}

// release is a minor version of Kubernetes: its latest patch release, and then earlier ones, from late to early.
// Those only show which gates a patch release added.
type release []version

// releases has every minor version, oldest first. docs/testing.md says how to add one.
var releases = []release{
	{{"v1.29.6", "v0.29.3"}},
	{{"v1.30.14", "v0.30.14"}, {"v1.30.4", "v0.30.4"}},
	{{"v1.31.14", "v0.31.14"}, {"v1.31.0", "v0.31.0"}},
	{{"v1.32.13", "v0.32.13"}, {"v1.32.2", "v0.32.2"}},
	{{"v1.33.13", "v0.33.13"}, {"v1.33.6", "v0.33.2"}},
	{{"v1.34.4", "v0.34.4"}, {"v1.34.2", "v0.34.2"}, {"v1.34.0", "v0.34.0"}},
	{{"v1.35.12", "v0.35.12"}, {"v1.35.0", "v0.35.0"}},
	{{"v1.36.8", "v0.36.8"}, {"v1.36.1", "v0.36.1"}},
	{{"v1.37.3", "v0.37.3"}, {"v1.37.1", "v0.37.1"}},
	{{"v1.38.0-rc.0", "v0.38.0"}},
}

func (v version) minor() int { return v.number(1) }
func (v version) patch() int { return v.number(2) }

func (v version) number(i int) int {
	core, _, _ := strings.Cut(v.kubernetes, "-")
	return must(strconv.Atoi(strings.Split(core, ".")[i]))
}

func main() {
	log.SetFlags(0)
	out := flag.String("o", "", "the file to write")
	flag.Parse()

	var t tables
	flags := hiddenFlags
	for _, r := range releases {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), r[0].kubernetes) {
			log.SetPrefix(r[0].kubernetes + ": ")
			d := read(r, flags)
			t.add(r[0].minor(), d)
			flags = d.flags
		}
	}
	if flag.NArg() == 0 {
		check(os.WriteFile(*out, t.source(), 0o644))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
