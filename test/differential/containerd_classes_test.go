//go:build differential

package differential_test

var containerdClasses = []class{
	{`unknown key`, "an unknown key: containerd ignores it"},
	{`^containerd.maxConcurrentDownloads: (0 means|.* is negative)`, "a download limit below 1: containerd takes it for no limit"},

	{`^containerd.runtimes: no RuntimeClass can name`, "a handler that no RuntimeClass can name"},
	{`\.(binary: only|configPath: .* has no config file)`, "a runtime option that its shim ignores"},
	{`\.type: .* is deprecated`, "a shim that containerd 2.0 has removed"},
	{`\.type: .* is not a shim's name`, "a malformed shim name, which fails only when a pod starts"},
	{`\.(binary|configPath): .* (not|neither) an absolute path`, "a relative or unprintable path: containerd looks only when a pod starts"},
	{`\.podAnnotations.* is not a pattern`, "a malformed pattern: containerd lets it match nothing"},
	{`^containerd.rlimits`, "a malformed resource limit: only runc reads it, when a container starts"},

	{`^containerd.registries: `, "a registry's name that no pull can use"},
	{`\.endpoint: (the scheme|the host is|the port|the path|the brackets|an IPv6)|mirrors\[\d+\]: (expected a map|the required key)`, "a malformed or missing endpoint: containerd finds out on each pull, and goes on to the next"},
	{`\.endpoint: (containerd ignores a user|a query or fragment|an http endpoint has no use)|is listed with http`, "a part of an endpoint that has no effect, or turns http into https"},
	{`\.headers(\.[\w-]+)?: (.* is not a header's name|a header's value)`, "a malformed or unusual header: containerd finds out on each pull, if at all"},
	{`\.dialTimeout: .* is not a duration`, "a malformed timeout, in a release that has none"},
	{`\.endpoint: .* is in the list twice`, "one mirror under two spellings"},
	{`mirrors are more than the limit`, "more than 64 mirrors: our limit, since every registry may inherit the list"},
	{`without mirrors and without fallback`, "no endpoint at all: containerd cannot say so, and would ask the registry"},

	{
		`\.credentials(\.\w+)?: (credentials take|a password needs|a username needs|HTTP cannot carry|not USER:PASSWORD|the value is empty)`,
		"incomplete or malformed credentials: containerd reads them only when a registry asks",
	},
	{`has other credentials`, "two logins for one host: containerd keeps one"},
	{`would be sent unencrypted|would apply to any registry|this holds a private key`, "a secret or trust that would reach more than was meant"},
	{`\.ca: a PEM block is cut short`, "a damaged certificate beside a good one: containerd skips it in silence"},
}
