package kubelet

import (
	"cmp"
	"math"
	"time"
)

const (
	// Collection starts before the soft threshold on the image disk, at 85% full, evicts pods.
	defaultGCHigh = 80
	defaultGCLow  = 70

	kubeletMinimumGCAge = "2m"
	maximumGCAgeGate    = "ImageMaximumGCAge"
)

func (r *renderer) imageCollection(e eviction) {
	const highKey, lowKey = "imageGCHighThresholdPercent", "imageGCLowThresholdPercent"
	high, highOK := r.percent(highKey, r.cfg.ImageGCHighThresholdPercent, defaultGCHigh)
	low, lowOK := r.percent(lowKey, r.cfg.ImageGCLowThresholdPercent, defaultGCLow)
	r.dropIn.ImageGCHighThresholdPercent, r.dropIn.ImageGCLowThresholdPercent = high, low

	share := max(e.soft[imageFSAvailable].share, e.hard[imageFSAvailable].share)
	evictsAt := 100 - math.Round(float64(share)*1e4)/100
	switch at := r.report.At(highKey); {
	case !highOK || !lowOK:
	case low >= high:
		if r.cfg.ImageGCLowThresholdPercent != nil {
			at = r.report.At(lowKey)
		}
		at.Errorf("image collection would stop at %d%%, which is not below its start at %d%%", low, high).Hintf("set %s below %s", lowKey, highKey)
	case high < 100 && float64(high) >= evictsAt: // 100 switches collection off
		at.Warnf("pods are evicted when the image disk is %v%% full, but images are collected only from %d%%", evictsAt, high).
			Hintf("lower %s, or the thresholds of %s", highKey, imageFSAvailable)
	}
	r.imageAges()
}

func (r *renderer) percent(key string, given *int, byDefault int) (int, bool) {
	if given == nil {
		return byDefault, true
	}
	ok := 0 <= *given && *given <= 100
	if !ok {
		r.report.At(key).Errorf("%d is not a percentage", *given).Hintf("give a number from 0 to 100")
	}
	return *given, ok
}

func (r *renderer) imageAges() {
	r.dropIn.ImageMinimumGCAge, r.dropIn.ImageMaximumGCAge = r.cfg.ImageMinimumGCAge, r.cfg.ImageMaximumGCAge
	minimumText := cmp.Or(r.cfg.ImageMinimumGCAge, kubeletMinimumGCAge)
	minimum, ok := readDuration(minimumText, r.report.At("imageMinimumGCAge"))
	if ok && minimum == 0 {
		minimumText += " (from kubelet 1.32, that means the default of " + kubeletMinimumGCAge + ")"
		minimum, _ = time.ParseDuration(kubeletMinimumGCAge)
	}
	at := r.report.At("imageMaximumGCAge")
	maximum, _ := readDuration(cmp.Or(r.cfg.ImageMaximumGCAge, "0s"), at)
	if r.cfg.ImageMaximumGCAge == "" {
		if theirs := r.baseDuration("imageMaximumGCAge"); r.cfg.ImageMinimumGCAge != "" && 0 < theirs && theirs <= minimum {
			r.refuseOrOmit(r.report.At("imageMinimumGCAge"), "%s is not below the imageMaximumGCAge of %s in %s", minimumText, theirs, r.baseFiles).
				Hintf("lower it, or set imageMaximumGCAge too")
			r.dropIn.ImageMinimumGCAge = ""
		}
	}
	if maximum == 0 {
		return
	}
	if theirs := r.baseDuration("imageMinimumGCAge"); r.cfg.ImageMinimumGCAge == "" && minimum < maximum && maximum <= theirs {
		r.refuseOrOmit(at, "%s is not above the imageMinimumGCAge of %s in %s", r.cfg.ImageMaximumGCAge, theirs, r.baseFiles).
			Hintf("raise it, or set imageMinimumGCAge too")
		r.dropIn.ImageMaximumGCAge = ""
		return
	}
	if maximum <= minimum {
		r.refuseOrOmit(at, "%s is not above imageMinimumGCAge, which is %s", r.cfg.ImageMaximumGCAge, minimumText).
			Hintf("raise it, or lower imageMinimumGCAge, to 1s at the least")
		r.dropIn.ImageMaximumGCAge = ""
		return
	}
	gates := r.dropIn.FeatureGates
	if on, given := gates[maximumGCAgeGate]; given && !on {
		at.Errorf("this needs the feature gate %s, which the config switches off", maximumGCAgeGate).Hintf("remove one of the two")
	} else if !r.release.GateOn(maximumGCAgeGate, r.gates()) {
		gates[maximumGCAgeGate] = true
	}
}

// baseDuration returns a duration of the base, or 0.
func (r *renderer) baseDuration(field string) time.Duration {
	d, _ := time.ParseDuration(r.base.Text(field))
	return d
}
