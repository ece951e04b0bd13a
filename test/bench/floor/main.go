// Command floor is the least that a program can do to write a set of files as durably as nodeagent: each
// is staged, synced and renamed, and then the directories are synced.
//
// Usage: floor MANIFEST DIR [parallel]. The manifest holds, for each entry, a path, a kind and an octal
// mode, and a content or link target, each ended by NUL. With parallel, it syncs side by side.
package main

import (
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func syncAll(names []string) {
	var wg sync.WaitGroup
	for _, name := range names {
		flush := func() {
			f, err := os.Open(name)
			must(err)
			must(f.Sync())
			must(f.Close())
		}
		if len(os.Args) > 3 {
			wg.Go(flush)
		} else {
			flush()
		}
	}
	wg.Wait()
}

func main() {
	manifest, err := os.ReadFile(os.Args[1])
	must(err)
	dirs, staged := []string{os.Args[2]}, []string(nil)
	for fields := strings.Split(string(manifest), "\x00"); len(fields) > 3; fields = fields[3:] {
		name, kind, content := path.Join(os.Args[2], fields[0]), fields[1][0], fields[2]
		mode, err := strconv.ParseUint(fields[1][1:], 8, 32)
		must(err)
		switch kind {
		case 'd':
			must(os.Mkdir(name, os.FileMode(mode)))
			dirs = append(dirs, name)
		case 'l':
			must(os.Symlink(content, name))
		default:
			must(os.WriteFile(name+".tmp", []byte(content), os.FileMode(mode)))
			staged = append(staged, name+".tmp")
		}
	}
	syncAll(staged)
	for _, name := range staged {
		must(os.Rename(name, strings.TrimSuffix(name, ".tmp")))
	}
	syncAll(dirs)
}
