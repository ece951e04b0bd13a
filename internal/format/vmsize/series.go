package vmsize

import (
	"cmp"
	"slices"
)

// series is a run of sizes in which memory grows with the CPUs.
type series struct {
	// features lists the letters after the number, with commas between. An empty entry is a size without any.
	family, features, suffix string
	// numbers are those in the names. They count the CPUs, unless cpus says otherwise.
	numbers []int
	cpus    map[int]int
	// gibPerCPU gives the memory, except for the numbers in gib.
	gibPerCPU float64
	gib       map[int]int
	// constrained numbers also come with a half and a quarter of their CPUs.
	constrained []int
	gpus        map[int]int
}

func (s series) size(number int) Size {
	cpus := cmp.Or(s.cpus[number], number)
	mebibytes := cmp.Or(int64(s.gib[number])<<10, int64(s.gibPerCPU*1024)*int64(cpus))
	return Size{CPUs: cpus, MemoryBytes: mebibytes * mib, NvidiaGPUs: s.gpus[number]}
}

// upTo returns the usual numbers up to most, and the others given.
func upTo(most int, others ...int) []int {
	return append(slices.DeleteFunc([]int{2, 4, 8, 16, 32, 48, 64, 96, 128}, func(n int) bool { return n > most }), others...)
}

// known leaves out the sizes of less than 1 GiB, which cannot be nodes, and the retired first D series.
func known() []series {
	type table = map[int]int
	oldD := table{3: 4, 4: 8, 5: 16, 11: 2, 12: 4, 13: 8, 14: 16, 15: 20}
	at96 := table{96: 672}
	halved := []int{4, 8, 16, 32, 64, 96, 128}
	return []series{
		{family: "B", features: "s", numbers: []int{1, 2}, gib: table{1: 1, 2: 4}},
		{family: "B", features: "ms", numbers: upTo(16, 1, 12, 20), gibPerCPU: 4, gib: table{1: 2}},
		{family: "B", features: "ts,ats,pts", suffix: "_v2", numbers: upTo(2), gibPerCPU: 0.5},
		{family: "B", features: "ls,als", suffix: "_v2", numbers: upTo(32), gibPerCPU: 2},
		{family: "B", features: "s,as", suffix: "_v2", numbers: upTo(32), gibPerCPU: 4},
		{family: "B", features: "pls", suffix: "_v2", numbers: upTo(16), gibPerCPU: 2},
		{family: "B", features: "ps", suffix: "_v2", numbers: upTo(16), gibPerCPU: 4},

		{family: "D", suffix: "_v2", numbers: []int{2, 3, 4, 5}, cpus: oldD, gibPerCPU: 3.5},
		{family: "D", suffix: "_v2", numbers: []int{11, 12, 13, 14, 15}, cpus: oldD, gibPerCPU: 7},
		{family: "DS", suffix: "_v2", numbers: []int{2, 3, 4, 5}, cpus: oldD, gibPerCPU: 3.5},
		{family: "DS", suffix: "_v2", numbers: []int{11, 12, 13, 14, 15}, cpus: oldD, gibPerCPU: 7, constrained: []int{11, 12, 13, 14}},
		{family: "D", features: ",s", suffix: "_v3", numbers: upTo(64), gibPerCPU: 4},
		{family: "D", features: ",s,d,ds", suffix: "_v4", numbers: upTo(64), gibPerCPU: 4},
		{family: "D", features: "a,as", suffix: "_v4", numbers: upTo(96), gibPerCPU: 4},
		{family: "D", features: ",s,d,ds,as,ads", suffix: "_v5", numbers: upTo(96), gibPerCPU: 4},
		{family: "D", features: "ls,lds", suffix: "_v5", numbers: upTo(96), gibPerCPU: 2},
		{family: "D", features: "ps,pds", suffix: "_v5", numbers: upTo(64), gibPerCPU: 4, gib: table{64: 208}},
		{family: "D", features: "pls,plds", suffix: "_v5", numbers: upTo(64), gibPerCPU: 2},
		{family: "D", features: "s,ds", suffix: "_v6", numbers: upTo(128, 192), gibPerCPU: 4},
		{family: "D", features: "ls,lds", suffix: "_v6", numbers: upTo(128), gibPerCPU: 2},
		{family: "D", features: "as,ads,ps,pds", suffix: "_v6", numbers: upTo(96), gibPerCPU: 4},
		{family: "D", features: "als,alds,pls,plds", suffix: "_v6", numbers: upTo(96), gibPerCPU: 2},
		{family: "D", features: "as,ads", suffix: "_v7", numbers: upTo(128, 160), gibPerCPU: 4},
		{family: "D", features: "als,alds", suffix: "_v7", numbers: upTo(128, 160), gibPerCPU: 2},
		{family: "DC", features: "s,ds", suffix: "_v3", numbers: upTo(48, 1, 24), gibPerCPU: 8},
		{family: "DC", features: "as,ads,es,eds", suffix: "_v5", numbers: upTo(96), gibPerCPU: 4},
		{family: "DC", features: "as,ads", suffix: "_v6", numbers: upTo(96), gibPerCPU: 4},
		{family: "DC", features: "es,eds", suffix: "_v6", numbers: upTo(128), gibPerCPU: 4},

		{family: "E", suffix: "_v3", numbers: upTo(64, 20), gibPerCPU: 8, gib: table{64: 432}},
		{family: "E", features: "s", suffix: "_v3", numbers: upTo(64, 20), gibPerCPU: 8, gib: table{64: 432}, constrained: halved},
		{family: "E", features: ",d", suffix: "_v4", numbers: upTo(64, 20), gibPerCPU: 8, gib: table{64: 504}},
		{family: "E", features: "s,ds", suffix: "_v4", numbers: upTo(64, 20), gibPerCPU: 8, gib: table{64: 504}, constrained: halved},
		{family: "E", features: "a", suffix: "_v4", numbers: upTo(96, 20), gibPerCPU: 8, gib: at96},
		{family: "E", features: "as", suffix: "_v4", numbers: upTo(96, 20), gibPerCPU: 8, gib: at96, constrained: halved},
		{family: "E", features: ",d", suffix: "_v5", numbers: upTo(96, 20), gibPerCPU: 8, gib: at96},
		{family: "E", features: "s,ds,as,ads", suffix: "_v5", numbers: upTo(96, 20), gibPerCPU: 8, gib: at96, constrained: halved},
		{family: "E", features: "bs,bds", suffix: "_v5", numbers: upTo(96), gibPerCPU: 8, gib: at96},
		{family: "E", features: "ps,pds", suffix: "_v5", numbers: upTo(32, 20), gibPerCPU: 8, gib: table{32: 208}},
		{family: "E", features: "i,is,id,ids", suffix: "_v5", numbers: []int{104}, gib: table{104: 672}},
		{family: "E", features: "ias,iads,ibs,ibds", suffix: "_v5", numbers: []int{112}, gibPerCPU: 6},
		{family: "E", features: "s,ds", suffix: "_v6", numbers: upTo(128, 20), gibPerCPU: 8, constrained: halved},
		{family: "E", features: "as", suffix: "_v6", numbers: upTo(96, 20), gibPerCPU: 8, gib: at96},
		{family: "E", features: "ads", suffix: "_v6", numbers: upTo(96, 20), gibPerCPU: 8, gib: at96, constrained: []int{96}},
		{family: "E", features: "ps,pds", suffix: "_v6", numbers: upTo(96), gibPerCPU: 8, gib: at96},
		{family: "E", features: "as,ads", suffix: "_v7", numbers: upTo(128, 160), gibPerCPU: 8, constrained: halved},
		{family: "EC", features: "as,ads", suffix: "_v5", numbers: upTo(96, 20), gibPerCPU: 8, gib: table{32: 192, 96: 672}},
		{family: "EC", features: "as,ads", suffix: "_v6", numbers: upTo(96), gibPerCPU: 8, gib: at96},
		{family: "EC", features: "es,eds", suffix: "_v6", numbers: upTo(64), gibPerCPU: 8},

		{family: "F", features: ",s", numbers: upTo(16, 1), gibPerCPU: 2},
		{family: "F", features: "s", suffix: "_v2", numbers: upTo(64, 72), gibPerCPU: 2},
		{family: "F", features: "als", suffix: "_v6", numbers: upTo(64), gibPerCPU: 2},
		{family: "F", features: "as", suffix: "_v6", numbers: upTo(64), gibPerCPU: 4},
		{family: "F", features: "ams", suffix: "_v6", numbers: upTo(64), gibPerCPU: 8},
		{family: "F", features: "als,alds", suffix: "_v7", numbers: upTo(64, 1, 80), gibPerCPU: 2},
		{family: "F", features: "as,ads", suffix: "_v7", numbers: upTo(64, 1, 80), gibPerCPU: 4},
		{family: "F", features: "ams,amds", suffix: "_v7", numbers: upTo(64, 1, 80), gibPerCPU: 8, constrained: []int{2, 4, 8, 16, 32, 64}},
		{family: "FX", features: "mds", numbers: []int{4, 12, 24, 36, 48}, gibPerCPU: 21},
		{family: "FX", features: "ms,mds", suffix: "_v2", numbers: upTo(96, 12, 24), gibPerCPU: 21, gib: table{96: 1832}, constrained: []int{8, 16, 24, 32, 48, 64, 96}},

		{family: "L", features: "s", suffix: "_v2", numbers: []int{8, 16, 32, 48, 64, 80}, gibPerCPU: 8},
		{family: "L", features: "s,as", suffix: "_v3", numbers: []int{8, 16, 32, 48, 64, 80}, gibPerCPU: 8},
		{family: "L", features: "s,as", suffix: "_v4", numbers: upTo(96, 80), gibPerCPU: 8},
		{family: "L", features: "aos", suffix: "_v4", numbers: upTo(32, 12, 24), gibPerCPU: 8},

		{family: "NC", features: "s", suffix: "_v3", numbers: []int{6, 12, 24}, gib: table{6: 112, 12: 224, 24: 448}, gpus: table{6: 1, 12: 2, 24: 4}},
		{family: "NC", features: "as", suffix: "_T4_v3", numbers: []int{4, 8, 16, 64}, gib: table{4: 28, 8: 56, 16: 110, 64: 440}, gpus: table{4: 1, 8: 1, 16: 1, 64: 4}},
		{family: "NC", features: "ads", suffix: "_A100_v4", numbers: []int{24, 48, 96}, gib: table{24: 220, 48: 440, 96: 880}, gpus: table{24: 1, 48: 2, 96: 4}},
		{family: "NC", features: "ads", suffix: "_H100_v5", numbers: []int{40}, gibPerCPU: 8, gpus: table{40: 1}},
		{family: "NC", features: "adis", suffix: "_H100_v5", numbers: []int{80}, gibPerCPU: 8, gpus: table{80: 2}},
		{family: "NCC", features: "ads", suffix: "_H100_v5", numbers: []int{40}, gibPerCPU: 8, gpus: table{40: 1}},
		{family: "ND", features: "rs", suffix: "_v2", numbers: []int{40}, gib: table{40: 672}, gpus: table{40: 8}},
		{family: "ND", features: "asr", suffix: "_v4", numbers: []int{96}, gib: table{96: 900}, gpus: table{96: 8}},
		{family: "ND", features: "amsr", suffix: "_A100_v4", numbers: []int{96}, gib: table{96: 1800}, gpus: table{96: 8}},
		{family: "ND", features: "isr", suffix: "_H100_v5", numbers: []int{96}, gib: table{96: 1900}, gpus: table{96: 8}},
		{family: "ND", features: "isr", suffix: "_H200_v5", numbers: []int{96}, gib: table{96: 1850}, gpus: table{96: 8}},
		{family: "ND", features: "is,isr", suffix: "_MI300X_v5", numbers: []int{96}, gib: table{96: 1850}},
		{family: "NV", features: "s", suffix: "_v3", numbers: []int{12, 24, 48}, gib: table{12: 112, 24: 224, 48: 448}, gpus: table{12: 1, 24: 2, 48: 4}},
		{family: "NV", features: "as", suffix: "_v4", numbers: []int{4, 8, 16, 32}, gibPerCPU: 3.5},
		{
			family: "NV", features: "ads", suffix: "_A10_v5", numbers: []int{6, 12, 18, 36, 72},
			gib: table{6: 55, 12: 110, 18: 220, 36: 440, 72: 880}, gpus: table{6: 1, 12: 1, 18: 1, 36: 1, 72: 2},
		},
		{family: "NV", features: "adms", suffix: "_A10_v5", numbers: []int{36}, gib: table{36: 880}, gpus: table{36: 1}},
	}
}
