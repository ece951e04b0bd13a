package facts

// Memory is what the kernel offers beyond plain pages.
type Memory struct {
	// HugePages holds the number of pages by their size in bytes, for each size that the kernel has. It is nil
	// where that is not known.
	HugePages map[int64]int64
	// Originals holds, by key, the values that the kernel's settings get back once the config lacks them.
	Originals map[string]string
	Swap      SwapFile
	// DiskBytes and FreeBytes are those of the filesystem on which the swap file lies, or would. KubeletApart is set
	// if /var/lib/kubelet is on another.
	DiskBytes, FreeBytes int64
	KubeletApart         bool
}

// SwapFile is the state of desired.SwapFile.
type SwapFile struct {
	Exists, On bool
	// UsedBytes is the part of Bytes that holds pages.
	Bytes, UsedBytes int64
}
