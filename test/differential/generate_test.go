//go:build differential

package differential_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/schema"
)

// setting is one value of a config. A list is one value.
type setting struct {
	path  []string
	value json.RawMessage
}

// sample is a config. A later setting replaces an earlier one at the same path.
type sample []setting

func (s sample) config() []byte {
	header := sample{
		{[]string{"apiVersion"}, must(json.Marshal(config.APIVersion))},
		{[]string{"kind"}, must(json.Marshal(config.Kind))},
	}
	return append(header, s...).over(nil)
}

// over lays the settings over a JSON object.
func (s sample) over(value json.RawMessage) json.RawMessage {
	below := map[string]sample{}
	for _, one := range s {
		if len(one.path) == 0 {
			value = one.value
			clear(below)
		} else {
			below[one.path[0]] = append(below[one.path[0]], setting{one.path[1:], one.value})
		}
	}
	if len(below) == 0 {
		return value
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(value, &members) != nil || members == nil {
		members = map[string]json.RawMessage{}
	}
	for key, settings := range below {
		members[key] = settings.over(members[key])
	}
	return must(json.Marshal(members))
}

func (s sample) String() string { return fmt.Sprintf("%.600s", s.over(nil)) }

// flatten returns the settings of a JSON value.
func flatten(path []string, value json.RawMessage) sample {
	var members map[string]json.RawMessage
	if json.Unmarshal(value, &members) != nil || len(members) == 0 {
		return sample{{path, value}}
	}
	var s sample
	for _, key := range slices.Sorted(maps.Keys(members)) {
		s = append(s, flatten(append(slices.Clone(path), key), members[key])...)
	}
	return s
}

// place is where a config takes a value. In its dotted path, * is any key of a map.
type place struct {
	path string
	// kind is a key of valuesByKind.
	kind string
	enum []string
}

type schemaNode struct {
	Type       json.RawMessage
	Enum       []string
	Properties map[string]schemaNode
	Additional json.RawMessage `json:"additionalProperties"`
}

// schemaPlaces returns the places of nodeagent's schema at or below the dotted paths. It leaves out those that take
// any JSON, such as kubelet.config: the judge knows them from its program's own types.
func schemaPlaces(paths ...string) []place {
	var root schemaNode
	check(json.Unmarshal(must(schema.JSON()), &root))
	return slices.DeleteFunc(root.places(""), func(p place) bool {
		return !slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(p.path+".", path+".") })
	})
}

func (n schemaNode) places(path string) []place {
	// The first type is the main one: a secret is a string before it is an object.
	kind, _, _ := strings.Cut(strings.TrimLeft(string(n.Type), "[\" \n"), `"`)
	if kind == "" {
		return nil
	}
	if kind != "object" {
		return []place{{path, kind, slices.DeleteFunc(n.Enum, func(choice string) bool { return choice == "" })}}
	}
	var places []place
	for _, name := range slices.Sorted(maps.Keys(n.Properties)) {
		places = append(places, n.Properties[name].places(strings.TrimPrefix(path+"."+name, "."))...)
	}
	var element schemaNode
	if json.Unmarshal(n.Additional, &element) == nil {
		places = append(places, element.places(path+".*")...)
	}
	return places
}

// values are three lists of JSON values, written without their brackets. The grades only steer the generator:
// what is right is for the program to say.
type values struct{ good, borderline, wrong string }

func list(text string) (items []json.RawMessage) {
	if err := json.Unmarshal([]byte("["+text+"]"), &items); err != nil {
		panic(fmt.Sprintf("%s: %v", text, err))
	}
	return items
}

func (v values) all() []json.RawMessage {
	return slices.Concat(list(v.good), list(v.borderline), list(v.wrong))
}

// quoted writes strings as a list of values.
func quoted(items ...string) string {
	encoded := string(must(json.Marshal(append([]string{}, items...))))
	return encoded[1 : len(encoded)-1]
}

var valuesByKind = map[string]values{
	"boolean":  {good: `true, false`, wrong: `"yes"`},
	"integer":  {`5, 50`, `0, 1, 2147483647`, `-1, 2147483648, 1.5`},
	"number":   {`0.5, 0.9`, `1, 0.001`, `0, -1, 1.5, "half"`},
	"string":   {`"abc"`, `"", "a b"`, `"a\u0000b", ["a"]`},
	"duration": {`"30s", "2m"`, `"0s", "1ns", "2562047h"`, `"-1s", "1d", 30`},
	"key":      {`"abc"`, `"a.b", "A"`, `"", "a b"`},
	"array":    {good: `[]`, wrong: `"a", [1]`},
}

// generator makes configs. Each is built around one value, its subject, so that a run that is long enough
// tries every value at every place. Good values that validate accepts are added, and at times a borderline one.
type generator struct {
	places []place
	// values are by a place's path. A place without an entry gets those of its kind, and its enum.
	values map[string]values
	// keys are by the path of a map.
	keys map[string]values
	// recipes are configs in JSON whose settings work only together. A subject that is in one mostly gets it.
	recipes []string
}

func (g generator) valuesAt(p place) values {
	if v, ok := g.values[p.path]; ok {
		return v
	}
	v := valuesByKind[p.kind]
	v.good = cmp.Or(quoted(p.enum...), v.good)
	return v
}

func pick[T any](r *rand.Rand, items []T) T { return items[r.IntN(len(items))] }

// eachMap calls visit for each * in a path, with its position and the keys of that map.
func (g generator) eachMap(path []string, visit func(i int, keys values)) {
	for i, name := range path {
		if name == "*" {
			visit(i, cmp.Or(g.keys[strings.Join(path[:i], ".")], valuesByKind["key"]))
		}
	}
}

// set returns a value at a place, with a good key for each map.
func (g generator) set(r *rand.Rand, p place, value json.RawMessage) setting {
	s := setting{strings.Split(p.path, "."), value}
	g.eachMap(strings.Split(p.path, "."), func(i int, keys values) {
		check(json.Unmarshal(pick(r, list(keys.good)), &s.path[i]))
	})
	return s
}

// subjects are each value at each place, each key of each map, and each recipe, in a seeded order.
func (g generator) subjects(r *rand.Rand, recipes []sample) []sample {
	subjects := slices.Clone(recipes)
	for _, p := range g.places {
		v := g.valuesAt(p)
		for _, value := range v.all() {
			subjects = append(subjects, sample{g.set(r, p, value)})
		}
		g.eachMap(strings.Split(p.path, "."), func(i int, keys values) {
			for _, key := range keys.all() {
				s := g.set(r, p, pick(r, list(v.good)))
				check(json.Unmarshal(key, &s.path[i]))
				subjects = append(subjects, sample{s})
			}
		})
	}
	r.Shuffle(len(subjects), func(i, j int) { subjects[i], subjects[j] = subjects[j], subjects[i] })
	return subjects
}

// start returns the recipes, and the subjects in a seed's order.
func (g generator) start(seed uint64) (recipes, subjects []sample) {
	for path := range g.values {
		if !slices.ContainsFunc(g.places, func(p place) bool { return p.path == path }) {
			panic("the generator has values for " + path + ", which is not a place")
		}
	}
	for _, recipe := range g.recipes {
		recipes = append(recipes, flatten(nil, must(json.Marshal(json.RawMessage(recipe)))))
	}
	return recipes, g.subjects(rand.New(rand.NewPCG(seed, 0)), recipes)
}

// samples returns a function that makes a seed's config of any number.
func (g generator) samples(seed uint64, accepts func(sample) bool) func(number int) sample {
	recipes, subjects := g.start(seed)
	return func(number int) sample {
		r := rand.New(rand.NewPCG(seed, uint64(number)+1))
		subject := subjects[number%len(subjects)]
		var s sample
		if related := recipesFor(subject[0], recipes); len(related) > 0 && r.IntN(5) > 0 {
			s = slices.Clone(pick(r, related))
		}
		for range r.IntN(6) {
			p := pick(r, g.places)
			grade := g.valuesAt(p).good
			if r.IntN(5) == 0 {
				grade = cmp.Or(g.valuesAt(p).borderline, grade)
			}
			more := sample{g.set(r, p, pick(r, list(grade)))}
			if r.IntN(8) == 0 && len(recipes) > 0 {
				more = pick(r, recipes)
			}
			// A second mistake would hide what the two say about the subject.
			if larger := slices.Concat(s, more); accepts(larger) {
				s = larger
			}
		}
		return append(s, subject...)
	}
}

// recipesFor returns the recipes that set the subject's own path, or a neighbour in the same nested object.
func recipesFor(subject setting, recipes []sample) []sample {
	const sectionDepth = 3 // as in kubelet.config.FIELD
	prefix := subject.path[:min(len(subject.path), sectionDepth)]
	return slices.DeleteFunc(slices.Clone(recipes), func(recipe sample) bool {
		return !slices.ContainsFunc(recipe, func(s setting) bool { return len(s.path) >= len(prefix) && slices.Equal(s.path[:len(prefix)], prefix) })
	})
}

// packed returns every subject that validate accepts, by itself and in each of its recipes, in few configs.
func (g generator) packed(seed uint64, accepts func(sample) bool) (packs []sample, count int) {
	// More would save runs, but make it likelier that one setting switches off what another breaks.
	const perPack = 10
	recipes, subjects := g.start(seed)
	var waiting []sample
	for _, subject := range subjects {
		waiting = append(waiting, subject)
		if len(subject) == 1 {
			for _, recipe := range recipesFor(subject[0], recipes) {
				waiting = append(waiting, slices.Concat(recipe, subject))
			}
		}
	}
	waiting = slices.DeleteFunc(waiting, func(s sample) bool { return !accepts(s) })
	count = len(waiting)
	for len(waiting) > 0 {
		var pack sample
		taken := 0
		waiting = slices.DeleteFunc(waiting, func(s sample) bool {
			if taken == perPack || taken > 0 && (pack.contradicts(s) || !accepts(slices.Concat(pack, s))) {
				return false
			}
			pack = slices.Concat(pack, s)
			taken++
			return true
		})
		packs = append(packs, pack)
	}
	return packs, count
}

// contradicts reports whether other would replace a value of s.
func (s sample) contradicts(other sample) bool {
	return slices.ContainsFunc(s, func(a setting) bool {
		return slices.ContainsFunc(other, func(b setting) bool {
			depth := min(len(a.path), len(b.path))
			return slices.Equal(a.path[:depth], b.path[:depth]) && !bytes.Equal(a.value, b.value)
		})
	})
}
