package diag

import "testing"

func TestProblemReadsAsFileLinePathAndHint(t *testing.T) {
	r := NewReport()
	p := r.At("kubelet", "eviction").Index(1).At("soft").Key("memory.availabel").Errorf("%q is not an eviction signal", "memory.availabel")
	p.Suggest("memory.availabel", []string{"nodefs.available", "memory.available"})
	p.File, p.Line, p.Column = "worker.yaml", 14, 5
	r.Warnf("only a warning")
	want := "worker.yaml:14:5: kubelet.eviction[1].soft: \"memory.availabel\" is not an eviction signal\n  hint: did you mean \"memory.available\"?"
	if errs := r.Problems().Errors(); len(errs) != 1 || errs[0].String() != want {
		t.Errorf("got %v", errs)
	}
	if p.Suggest("zzzzzz", []string{"b", "a"}); p.Hint != "use one of: a, b" {
		t.Errorf("got %q", p.Hint)
	}
}
