package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// Where the config is when no path is given.
const (
	DefaultFile = paths.Config
	DefaultDir  = paths.ConfigDir
)

// StdinName stands for standard input in messages.
const StdinName = "<stdin>"

// Source is the content of one config file.
type Source struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// Tree holds a node's files by the node's own paths.
type Tree interface {
	ReadFile(name string) ([]byte, error)
	ReadDir(name string) ([]fs.DirEntry, error)
	// Host returns where a file lies on this machine.
	Host(name string) string
}

// Sources reads config files in the order in which they are layered. A path is a file or pipe on this
// machine, a directory, or "-" for stdin. Without paths it reads DefaultFile and DefaultDir under root.
func Sources(root Tree, paths []string, stdin io.Reader) ([]Source, diag.Problems) {
	var f finder
	if len(paths) == 0 {
		f.defaults(root)
	}
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case path == "-" && stdin == nil:
			f.report(diag.Error, StdinName, "standard input can be read only once", "give - once")
		case path == "-":
			data, err := Read(path, stdin, yamldoc.MaxFileSize)
			f.add(StdinName, data, err)
			stdin = nil
		case err == nil && info.IsDir():
			f.directory(path)
		default:
			f.file(path)
		}
	}
	return f.sources, f.problems
}

type finder struct {
	sources  []Source
	problems diag.Problems
}

func (f *finder) report(severity diag.Severity, name, message, hint string) {
	f.problems = append(f.problems, diag.Problem{Severity: severity, File: name, Message: message, Hint: hint})
}

func (f *finder) add(name string, data []byte, err error) {
	if err != nil {
		f.report(diag.Error, redact.URL(name), "cannot read the config: "+withoutPath(err).Error(), readHint(err))
		return
	}
	f.sources = append(f.sources, Source{Name: name, Data: data})
}

func readHint(err error) string {
	if errors.Is(err, fs.ErrPermission) {
		return "run as a user who may read it, such as root"
	}
	return ""
}

func (f *finder) defaults(root Tree) {
	rollout, err := ReadRollout(root)
	if err != nil {
		f.add(paths.Rollout, nil, err)
		return
	}
	f.layers(root, rollout)
}

func (f *finder) layers(root Tree, rollout *Rollout) {
	if rollout != nil {
		f.add(paths.Rollout, rollout.Config, nil)
		f.report(diag.Note, paths.Rollout, "this config came with a rollout, and "+DefaultFile+" is not read", "")
	} else if data, err := root.ReadFile(DefaultFile); !absent(err) {
		f.add(DefaultFile, data, err)
	}
	entries, err := root.ReadDir(DefaultDir)
	if err != nil && !absent(err) {
		f.add(DefaultDir, nil, err)
	}
	for _, e := range entries {
		switch name := DefaultDir + "/" + e.Name(); {
		case !isConfigName(e.Name()), rollout != nil && name == paths.Identity:
		case filepath.Ext(name) == ".yaml":
			data, err := root.ReadFile(name)
			f.add(name, data, err)
		default:
			f.report(diag.Warning, name, "the file is ignored, because only *.yaml is read here", "rename it; a .yaml file may hold JSON")
		}
	}
	if len(f.sources) == 0 && len(f.problems.Errors()) == 0 {
		f.report(diag.Error, "", fmt.Sprintf("no config: there is neither %s nor %s/*.yaml", root.Host(DefaultFile), root.Host(DefaultDir)),
			"put one there, or name one with --config")
	}
}

func isConfigName(name string) bool {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".yaml", ".yml", ".json":
		return !strings.HasPrefix(name, ".")
	}
	return false
}

func (f *finder) file(name string) {
	data, err := Read(name, nil, yamldoc.MaxFileSize)
	f.add(name, data, err)
}

func (f *finder) directory(dir string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		f.add(dir, nil, err)
		return
	}
	found := false
	for _, e := range entries {
		if isConfigName(e.Name()) && !e.IsDir() {
			name := filepath.Join(dir, e.Name())
			if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() { // a pipe could block for ever
				f.add(name, nil, errors.New("not a regular file"))
			} else {
				f.file(name)
			}
			found = true
		}
	}
	if !found {
		// An empty layer, so that Load names this directory if nothing else holds a config.
		f.add(dir, nil, nil)
		f.report(diag.Warning, dir, "the directory has no *.yaml, *.yml or *.json file", "")
	}
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }
