package sysctlconf

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
)

// Config is the outcome of all sysctl.d files together.
type Config struct {
	explicit map[string]Setting
	globs    []Setting // in the order in which they are applied
}

// Load merges the node's files.
func Load(root nodefiles.Reader) Config {
	c := Config{explicit: map[string]Setting{}}
	for _, file := range nodefiles.DropIns(root, nodefiles.SearchPath("sysctl.d/*.conf")...) {
		for _, s := range Parse(file.Path, file.Content) {
			if strings.ContainsAny(s.Key, "*?[") {
				c.addGlob(s)
			} else {
				c.explicit[s.Key] = s
			}
		}
	}
	return c
}

// addGlob follows systemd: a pattern given again moves to the end, unless its value stays the same.
func (c *Config) addGlob(s Setting) {
	if i := slices.IndexFunc(c.globs, func(g Setting) bool { return g.Key == s.Key }); i >= 0 {
		if c.globs[i].Value == s.Value && c.globs[i].Exclude == s.Exclude {
			c.globs[i] = s
			return
		}
		c.globs = slices.Delete(c.globs, i, i+1)
	}
	c.globs = append(c.globs, s)
}

// Winner returns the line that decides a key, in either spelling. The last line that names the key wins;
// a glob counts only for keys that no line names, wherever it sorts.
func (c Config) Winner(key string) (Setting, bool) {
	if s, ok := c.explicit[Canonical(key)]; ok {
		return s, !s.Exclude
	}
	for _, s := range slices.Backward(c.globs) {
		// glob(3) negates a class with "!", and Go with "^".
		pattern := strings.ReplaceAll(swapSeparators(s.Key), "[!", "[^")
		if ok, _ := path.Match(pattern, Path(key)); ok && !s.Exclude {
			return s, true
		}
	}
	return Setting{}, false
}
