package fault

// The codes of huge pages and swap.
var (
	HugePages     = ofRun.add("HUGE_PAGES_DIFFER", "The kernel holds fewer huge pages than the config asks for, because memory is in use or fragmented, or more, because pods use them. For apply this is only a warning.", "Drain the node and reboot it. If a boot gets too few as well, ask for fewer or smaller pages.")
	Swap          = ofRun.add("SWAP_FAILED", "The swap file could not be made, switched on or switched off.", "Read the tool's message, and `dmesg`. To take swap away from a busy node, put the config in place, drain the node and reboot it.")
	MemoryDiffers = ofVerify.add("MEMORY_DIFFERS", "The swap file or the mode of transparent huge pages is not the config's.", apply)
)
