package facts

// LocalDisk is one local NVMe disk.
type LocalDisk struct{}
