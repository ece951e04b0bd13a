package kubelet

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

const (
	memoryAvailable  = "memory.available"
	nodeFSAvailable  = "nodefs.available"
	imageFSAvailable = "imagefs.available"
	imageFSInodes    = "imagefs.inodesFree"

	defaultMaxPodGracePeriod = 60
)

// defaults are the settings of one eviction signal.
type defaults struct{ hard, soft, grace, reclaim string }

// Every default is always written, because the kubelet forgets its own once kubeadm's config names one.
var signals = map[string]defaults{
	memoryAvailable:               {"200Mi", "500Mi", "30s", "100Mi"},
	nodeFSAvailable:               {"10%", "15%", "2m", "5%"},
	"nodefs.inodesFree":           {"3%", "5%", "1m", ""},
	imageFSAvailable:              {"10%", "15%", "2m", "5%"},
	imageFSInodes:                 {"5%", "", "", ""},
	"pid.available":               {"20%", "30%", "1m", ""},
	"allocatableMemory.available": {},
	"containerfs.available":       {},
	"containerfs.inodesFree":      {},
}

// threshold is a quantity or a share of capacity. With neither, it is switched off.
type threshold struct {
	text   string
	amount int64
	share  float32 // the kubelet's precision, which shows in allocatable
}

func (t threshold) on() bool { return t.amount > 0 || t.share > 0 }

func (t threshold) of(capacity int64) int64 {
	return t.amount + int64(float64(capacity)*float64(t.share))
}

// atMost reports whether t is known to be no higher than u.
func (t threshold) atMost(u threshold, capacity int64) bool {
	switch {
	case t.share > 0 && u.share > 0:
		return t.share <= u.share
	case capacity == 0 && (t.share > 0 || u.share > 0):
		return false
	}
	return t.of(capacity) <= u.of(capacity)
}

// eviction holds the thresholds in force, by signal.
type eviction struct{ hard, soft map[string]threshold }

// reset puts a signal's thresholds back to the defaults.
func (e eviction) reset(name string) {
	if text := signals[name].hard; text != "" {
		e.hard[name], _ = readThreshold(name, text, diag.NewReport())
	}
	if text := signals[name].soft; text != "" {
		e.soft[name], _ = readThreshold(name, text, diag.NewReport())
	}
}

func (r *renderer) readEviction() eviction {
	e := eviction{hard: map[string]threshold{}, soft: map[string]threshold{}}
	for name := range signals {
		if name != imageFSInodes || r.release.Has(kubeletapi.ImageInodesDefault) {
			e.reset(name)
		}
	}
	read := func(key string, given map[string]string, into map[string]threshold) {
		eachSignal(given, r.report.At("eviction", key), func(name, text string, at diag.Report) {
			if t, ok := readThreshold(name, text, at); ok {
				into[name] = t
			}
		})
	}
	read("hard", r.cfg.Eviction.Hard, e.hard)
	read("soft", r.cfg.Eviction.Soft, e.soft)
	return e
}

// eachSignal refuses unknown signals and visits the others in order.
func eachSignal(given map[string]string, at diag.Report, visit func(name, text string, at diag.Report)) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, known := signals[name]; !known {
			at.Key(name).Errorf("%q is not an eviction signal", name).Suggest(name, slices.Collect(maps.Keys(signals)))
			continue
		}
		if suffix, ok := strings.CutPrefix(name, "containerfs."); ok {
			at.Key(name).Warnf("the kubelet overrides settings for %s", name).Hintf("set nodefs.%s or imagefs.%s", suffix, suffix)
		}
		visit(name, given[name], at.At(name))
	}
}

func readThreshold(name, text string, at diag.Report) (threshold, bool) {
	const switchOff = `write "0%%" to switch the threshold off`
	if text == "0%" || text == "100%" { // to the kubelet, exactly these two mean off
		return threshold{text: text}, true
	}
	if slices.Contains([]string{"", "off", "none", "false", "disabled"}, text) {
		at.Errorf("%q is not a threshold", text).Hintf(switchOff)
		return threshold{}, false
	}
	t, ok := readLevel(name, text, at)
	if ok && (!t.on() || t.share == 1) {
		at.Errorf("a threshold of %s is not usable", text).Hintf(switchOff)
		return t, false
	}
	return t, ok
}

// readLevel reads a percentage, or a quantity in the signal's unit.
func readLevel(name, text string, at diag.Report) (threshold, bool) {
	if number, isShare := strings.CutSuffix(text, "%"); isShare {
		percent, err := strconv.ParseFloat(number, 32)
		if err != nil || strings.Trim(number, "0123456789.") != "" || percent > 100 {
			at.Errorf("%q is not a percentage", text).Hintf("write one from 0%% to 100%%, such as 7.5%%")
			return threshold{}, false
		}
		return threshold{text: text, share: float32(percent) / 100}, true
	}
	read := readBytes
	if name == "pid.available" || strings.HasSuffix(name, ".inodesFree") {
		read = readCount
	}
	a := read(text, at)
	return threshold{text: a.text, amount: a.value}, a.text != ""
}

func (r *renderer) writeEviction(e eviction) {
	d := &r.dropIn
	given := r.cfg.Eviction
	at := r.report.At("eviction")
	d.EvictionHard, d.EvictionSoft = texts(e.hard), texts(e.soft)
	d.EvictionSoftGracePeriod, d.EvictionMinimumReclaim = map[string]string{}, map[string]string{}
	for name, s := range signals {
		if s.grace != "" {
			d.EvictionSoftGracePeriod[name] = s.grace
		}
		if s.reclaim != "" {
			d.EvictionMinimumReclaim[name] = s.reclaim
		}
	}
	eachSignal(given.SoftGracePeriod, at.At("softGracePeriod"), func(name, text string, at diag.Report) {
		d.EvictionSoftGracePeriod[name] = text
		if _, ok := readDuration(text, at); ok && given.Soft[name] == "" && !e.soft[name].on() {
			at.Warnf("%s has no soft threshold, so this has no effect", name).Hintf("add one under kubelet.eviction.soft")
		}
	})
	eachSignal(given.MinimumReclaim, at.At("minimumReclaim"), func(name, text string, at diag.Report) {
		t, ok := readLevel(name, text, at)
		if ok && !t.on() {
			t.text = "0" // the kubelet refuses 0% here
		}
		d.EvictionMinimumReclaim[name] = t.text
		r.warnIfHigh(name, t, at)
	})
	for _, name := range slices.Sorted(maps.Keys(signals)) {
		r.checkSoft(name, e, at)
		r.warnIfHigh(name, e.soft[name], at.At("soft", name))
		if r.capacityOf(name) == 0 || name != memoryAvailable && name != nodeFSAvailable { // otherwise checkFit does
			r.warnIfHigh(name, e.hard[name], at.At("hard", name))
		}
	}

	d.EvictionMaxPodGracePeriod = defaultMaxPodGracePeriod
	if seconds := given.MaxPodGracePeriod; seconds != nil {
		d.EvictionMaxPodGracePeriod = *seconds
		if *seconds < 0 || *seconds > math.MaxInt32 {
			at.At("maxPodGracePeriod").Errorf("%d is out of range", *seconds).Hintf("give a number of seconds, such as 60")
		}
	}
}

func (r *renderer) checkSoft(name string, e eviction, at diag.Report) {
	soft, hard := e.soft[name], e.hard[name]
	if !soft.on() {
		return
	}
	if _, ok := r.dropIn.EvictionSoftGracePeriod[name]; !ok {
		at.At("soft", name).Errorf("a soft threshold needs a grace period, and %s has none by default", name).
			Hintf("add %s under kubelet.eviction.softGracePeriod", name)
	}
	const raise = `set kubelet.eviction.soft.%s above the hard one, or to "0%%"`
	_, isGiven := r.cfg.Eviction.Soft[name]
	switch shadowed := hard.on() && soft.atMost(hard, r.capacityOf(name)); {
	case shadowed && isGiven:
		at.At("soft", name).Warnf("%s is not above the hard threshold of %s, so pods get no grace", soft.text, hard.text).Hintf(raise, name)
	case shadowed:
		at.At("hard", name).Warnf("%s is not below the default soft threshold of %s, so pods get no grace", hard.text, soft.text).Hintf(raise, name)
	}
}

// capacityOf returns the most that a signal can report, or 0 if that is not known.
func (r *renderer) capacityOf(name string) int64 {
	switch name {
	case memoryAvailable, "allocatableMemory.available":
		return r.in.Facts.MemoryBytes
	case nodeFSAvailable:
		return r.in.Facts.StorageBytes
	case "pid.available":
		return mostPIDs
	}
	return 0
}

// warnIfHigh finds a level that keeps more than half of a resource free, as when it was meant as the usage.
func (r *renderer) warnIfHigh(name string, t threshold, at diag.Report) {
	switch capacity := r.capacityOf(name); {
	case t.share > 0.5:
		at.Warnf("pods are evicted until %s is free, so nearly every pod would be evicted", t.text).
			Hintf("give the share that must stay free, not the share in use: did you mean %.3g%%?", 100-100*t.share)
	case capacity > 0 && t.amount >= capacity:
		at.Warnf("%s is more than the machine's %s, so every pod would be evicted", t.text, quantity.FormatBytes(capacity)).
			Hintf("lower it, or give a percentage")
	case capacity > 0 && t.amount > capacity/2:
		at.Warnf("pods are evicted until %s of the machine's %s is free", t.text, quantity.FormatBytes(capacity)).Hintf("lower it, or give a percentage")
	}
}

func texts(thresholds map[string]threshold) map[string]string {
	out := make(map[string]string, len(thresholds))
	for name, t := range thresholds {
		out[name] = t.text
	}
	return out
}
