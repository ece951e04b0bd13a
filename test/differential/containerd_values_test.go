//go:build differential

package differential_test

import (
	"fmt"
	"slices"
	"strings"
)

func containerdGenerator() generator {
	certificate, key := identity()
	cert, private := string(certificate), string(key)
	pair := pairOf(cert, private)
	const entry = "containerd.registries.*."
	return generator{
		places: asWholes(schemaPlaces("containerd"), entry+"credentials", entry+"clientCertificate", "containerd.rlimits.*"),
		keys: map[string]values{
			"containerd.registries": {
				quoted("r.test", "docker.io", "r.test:5000", "_default"),
				quoted("localhost", "localhost:5000", "127.0.0.1:80", "[fd00::7]:5000", "[::1]", "R.test", "r.test:443", "Hub", "hub:1", "a_b.test", longName(253)),
				quoted("hub", "*", "index.docker.io", "https://r.test", "r.test/team", "r.test.", "a_b.test:5000", "r.test:0", "r.test:65536", "fd00::7", "a b", ""),
			},
			"containerd.rlimits":  {quoted("nofile", "memlock"), quoted("as", "rttime"), quoted("NOFILE", "RLIMIT_NOFILE", "files", "")},
			"containerd.runtimes": {quoted("extra"), quoted("runc", "0", "untrusted", strings.Repeat("a", 63)), quoted("Kata", "a.b", "a b", `a"b`, "")},
		},
		values: map[string]values{
			"containerd.sandboxImage": {
				quoted("r.test/pause:3.10", "pause"),
				quoted("", "[fd00::7]:5000/pause", "R.test/pause", "r.test/pause@sha256:"+strings.Repeat("0", 64), "r.test/pause:1@sha256:"+strings.Repeat("0", 64), "r.test/"+strings.Repeat("a", 248)),
				quoted("r.test/Pause", "https://r.test/pause", "pause:", "pause@sha256:0", "a b", strings.Repeat("0", 64), "r.test/"+strings.Repeat("a", 256)),
			},
			"containerd.defaultRuntime":         {`"runc"`, `"", "extra"`, `"Runc", "absent", ["runc"]`},
			"containerd.maxConcurrentDownloads": {`1, 10`, `2147483647, 9223372036854775807`, `0, -1, 1.5, "many"`},
			"containerd.rlimits.*": {
				`{"soft": 1024, "hard": 65536}`,
				`{"soft": 0, "hard": 0}, {"soft": "unlimited", "hard": "unlimited"}, {"soft": 1, "hard": 18446744073709551614}`,
				`{"soft": 1}, {"soft": 2, "hard": 1}, {"soft": -1, "hard": -1}, {"soft": "1k", "hard": "1k"}`,
			},
			"containerd.runtimes.*.type": {
				quoted("io.containerd.kata.v2", "io.containerd.runsc.v1", "io.containerd.runc.v2"),
				quoted("", "a.b", "io.containerd.runhcs.v1"),
				quoted("kata", "/opt/bin/shim", "io.containerd.runc.v1", "io.containerd.runtime.v1.linux", "a..b", "a b.c"),
			},
			"containerd.runtimes.*.binary":         {quoted("/opt/bin/absent", "absent"), quoted("", `/opt/a 'b' "c"\`, "/opt/é") + ", 5", quoted("bin/absent", "/opt/a\nb")},
			"containerd.runtimes.*.configPath":     {quoted("/etc/shim.toml"), quoted("", "/etc/a'''b"), quoted("shim.toml", "/etc/a\x00b")},
			"containerd.runtimes.*.podAnnotations": {`["io.katacontainers.*"]`, `[], ["*", "*"], ["[a-z]'\"?"]`, `["["], [""], "a"`},

			entry + "mirrors":     mirrorValues(quoted(cert), pair),
			entry + "credentials": credentialValues(),
			entry + "ca": {
				quoted(cert),
				quoted(cert+cert, "# ours\n"+cert, strings.ReplaceAll(cert, "\n", "\r\n"), strings.TrimSpace(cert)),
				quoted("", "/etc/ca.pem", private, cert+private, cert[:len(cert)/2], cert+cert[:len(cert)/2], strings.ReplaceAll(cert, "\n", " "), "  "+cert, "\ufeff"+cert),
			},
			entry + "clientCertificate": {
				pair,
				joined(pairOf(cert+cert, private), pairOf(cert+private, cert+private), pairOf(strings.TrimSpace(cert), strings.TrimSpace(private))),
				joined(`{}`, pairOf(private, cert), pairOf(cert, ""), pairOf(cert, cert), pairOf(cert, private[:len(private)/2]), pairOf("/etc/a.pem", "/etc/a.key")),
			},
		},
		recipes: inContainerd(
			`"runtimes": {"extra": {"binary": "/opt/bin/absent"}}, "defaultRuntime": "extra"`,
			`"runtimes": {"extra": {"type": "io.containerd.runsc.v1", "configPath": "/etc/runsc.toml"}}`,
			`"runtimes": {"extra": {"options": {"NoNewKeyring": true, "IoUid": 5}}}`,
			`"runtimes": {"extra": {"type": "/opt/bin/shim", "options": {"Shim": {"c": [1, 2]}}}}`,
			`"config": {"plugins": {"io.containerd.grpc.v1.cri": {"image_pull_progress_timeout": "10m"}}}`,
			`"registries": {"r.test": {"mirrors": [{"endpoint": "m.test"}], "fallback": false}}`,
			`"registries": {"_default": {"mirrors": [{"endpoint": "m.test"}], "ca": `+quoted(cert)+`}, "r.test": {}}`,
			`"registries": {"[fd00::7]:5000": {"credentials": {"identityToken": "token"}}}`,
		),
	}
}

// asWholes makes one place of each object whose members are of no use alone.
func asWholes(places []place, objects ...string) []place {
	for _, object := range objects {
		places = slices.DeleteFunc(places, func(p place) bool { return strings.HasPrefix(p.path, object+".") })
		places = append(places, place{path: object})
	}
	return places
}

func joined(lists ...string) string { return strings.Join(lists, ", ") }

// each puts every text, quoted, into a value.
func each(format string, texts ...string) string {
	var items []string
	for _, text := range texts {
		items = append(items, fmt.Sprintf(format, quoted(text)))
	}
	return joined(items...)
}

func pairOf(certificate, key string) string {
	return `{"certificate": ` + quoted(certificate) + `, "key": ` + quoted(key) + `}`
}

func credentialValues() values {
	const user, password = `{"username": %s, "password": "hunter2"}`, `{"username": "me", "password": %s}`
	const auth, token = `{"auth": %s}`, `{"identityToken": %s}`
	return values{
		good: joined(each(user, "me"), each(auth, "bWU6aHVudGVyMg=="), each(token, "token")),
		borderline: joined(each(user, "robot$a+b", `é'"\`), each(auth, "bWU6aHVu\ndGVyMg==", "bWU6"), each(token, "a\tb"), `{"username": 5, "password": 5}`,
			each(password, `'''"""\`, "a\nb\r\n", "a\x00\x1b", "é\u2028😀", " ", strings.Repeat("p", 70000))),
		wrong: joined(each(user, "", "a:b", "a\nb"), each(password, ""), each(auth, "me:hunter2", "bWU=", ""), each(token, ""),
			`{}, {"username": "me"}, {"username": "me", "password": ["a"]}, {"auth": "bWU6", "identityToken": "token"}`),
	}
}

func inContainerd(members ...string) []string {
	for i := range members {
		members[i] = `{"containerd": {` + members[i] + `}}`
	}
	return members
}

func longName(length int) string {
	return strings.Repeat("a.", (length-len("test"))/2) + strings.Repeat("a", length%2) + "test"
}

func mirrorValues(ca, pair string) values {
	const login = `"credentials": {"username": "me", "password": "hunter2"}`
	alone := func(endpoints ...string) string { return each(`[{"endpoint": %s}]`, endpoints...) + ", " }
	many := func(count int) string {
		var mirrors []string
		for i := range count {
			mirrors = append(mirrors, fmt.Sprintf(`{"endpoint": "m%d.test"}`, count-i))
		}
		return "[" + joined(mirrors...) + "]"
	}
	return values{
		good: alone("m.test", "https://m.test:5000/hub", "http://10.0.0.7:5000") + many(3) + `,
			[{"endpoint": "m.test", ` + login + `}], [{"endpoint": "m.test", "ca": ` + ca + `, "clientCertificate": ` + pair + `}],
			[{"endpoint": "m.test/api", "overridePath": true}], [{"endpoint": "m.test", "dialTimeout": "1s", "headers": {"X-Team": "a"}}]`,
		borderline: alone("m.test.", "http://my_mirror:5000", "httpd.test", "HTTPS://M.TEST", "m.test:443", "http://m.test:443", "http://m.test:80", "m.test/v2",
			"m.test/v2/hub", "m.test//a//", "m.test/a+b=c:d~", "docker.io", "r.test", "http://r.test", "localhost:5000", "http://[fd00::7]:5000", "[::1]", longName(253)) + many(64) + `,
			[{"endpoint": "m.test", "dialTimeout": "2562047h"}], [{"endpoint": "m.test", "headers": {"x.a~b": "é '\"\\"}}],
			[], [{"endpoint": "m.test", "overridePath": true}], [{"endpoint": "m.test", "skipVerify": true}],
			[{"endpoint": "z.test"}, {"endpoint": "[fd00::7]", ` + login + `}, {"endpoint": "a.test", "ca": ` + ca + `}],
			[{"endpoint": "http://m.test"}, {"endpoint": "m.test"}, {"endpoint": "m.test", "overridePath": true}],
			[{"endpoint": "http://m.test", "allowCredentialsOverHTTP": true, ` + login + `}]`,
		wrong: alone("", "oci://m.test", "https://", "me:hunter2@m.test", "m.test?a=b", "m.test/a b", "m.test/%zz", "m.test/../a", "m.test:0", "m.test:http", "m..test",
			"m .test", "fd00::7", "[fd00::7", "[fe80::1%eth0]", `m.test"`) + many(65) + `,
			"m.test", ["m.test"], [{}], [{"endpoint": "m.test"}, {"endpoint": "m.test"}], [{"endpoint": "m.test"}, {"endpoint": "https://m.test/v2"}],
			[{"endpoint": "m.test", "skip_verify": true}], [{"endpoint": "m.test", "ca": "none"}], [{"endpoint": "http://m.test", "ca": ` + ca + `}],
			[{"endpoint": "http://m.test", ` + login + `}],
			[{"endpoint": "m.test", "dialTimeout": "soon"}], [{"endpoint": "m.test", "headers": {"a b": "c"}}], [{"endpoint": "m.test", "headers": {"X-Team": "a\nb"}}],
			[{"endpoint": "m.test/a", ` + login + `}, {"endpoint": "m.test/b", "credentials": {"identityToken": "token"}}]`,
	}
}
