package fault

// ModuleLoaded is one of verify's findings.
var ModuleLoaded = ofVerify.add("MODULE_LOADED", "A kernel module that the config denies was loaded before, or is built into the kernel.", "Reboot, or unload it with `modprobe -r`. One that is built in cannot be denied.")
