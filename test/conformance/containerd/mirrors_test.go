//go:build conformance && linux

package containerd_test

import (
	"strings"
	"testing"
)

func wantOrder(t *testing.T, registries ...*registry) {
	t.Helper()
	var previous int64
	for _, r := range registries {
		seen := r.seen()
		if len(seen) == 0 || seen[0].sequence < previous {
			t.Fatalf("%s was not asked in its turn: %+v", r.name, seen)
		}
		previous = seen[0].sequence
	}
}

func wantUnasked(t *testing.T, registries ...*registry) {
	t.Helper()
	for _, r := range registries {
		if seen := r.seen(); len(seen) > 0 {
			t.Errorf("%s was asked: %+v", r.name, seen)
		}
	}
}

func TestMirrorsAreTriedInOrderThenDockerHub(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		z, a := n.serve(server{name: "z.test", empty: true}), n.serve(server{name: "a.test", empty: true, plainHTTP: true})
		hub := n.serve(server{name: "registry-1.docker.io"})
		n.apply(`
			registries:
				docker.io:
					TRUST
					mirrors: [{endpoint: z.test, TRUST}, {endpoint: "http://a.test"}]`)
		n.start()
		n.pull("busybox")
		wantOrder(t, z, a, hub)
		if first := z.seen()[0]; first.upstream != "docker.io" || first.path != "/v2/library/busybox/manifests/latest" {
			t.Errorf("the mirror was asked %+v", first)
		}
	})
}

func TestUpstreamKeepsItsPlace(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		first, upstream := n.serve(server{name: "z.test", empty: true}), n.serve(server{name: "up.test", empty: true})
		last := n.serve(server{name: "a.test"})
		n.apply(`
			registries:
				up.test:
					TRUST
					mirrors: [{endpoint: z.test, TRUST}, {endpoint: up.test}, {endpoint: a.test, TRUST}]`)
		n.start()
		n.pull("up.test/app")
		wantOrder(t, first, upstream, last)
	})
}

func TestMirrorsWithPaths(t *testing.T) {
	eachRelease(t, func(_ *testing.T, n *node) {
		n.serve(server{name: "below.test", prefix: "/v2/proxy/"})
		n.serve(server{name: "above.test", prefix: "/artifacts/hub/v2/"})
		n.serve(server{name: "exact.test", prefix: "/api/"})
		n.serve(server{name: "root.test", prefix: "/"})
		n.apply(`
			registries:
				four.test: {mirrors: [{endpoint: root.test, TRUST}, {endpoint: root.test, overridePath: true, TRUST}]}
				one.test: {mirrors: [{endpoint: "https://below.test/v2/proxy", TRUST}]}
				two.test: {mirrors: [{endpoint: "https://above.test/artifacts/hub/", TRUST}]}
				three.test: {fallback: false, mirrors: [{endpoint: exact.test/api, overridePath: true, TRUST}]}`)
		n.start()
		n.pull("one.test/one")
		n.pull("two.test/two")
		n.pull("three.test/three")
		n.pull("four.test/four")
	})
}

func TestIPv6Literal(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		z, a := n.serve(server{name: "z.test", empty: true}), n.serve(server{name: "a.test"})
		between := n.serve(server{name: "::1", empty: true, user: "u", password: "it's \"6\""})
		direct := n.serve(server{name: "::1", user: "v", password: "direct"})
		n.apply(`
			registries:
				up.test:
					mirrors:
						- {endpoint: z.test, TRUST}
						- {endpoint: "https://%s", TRUST, credentials: {username: u, password: %q}}
						- {endpoint: a.test, TRUST}
				%q: {TRUST, credentials: {username: v, password: direct}}`, between.hostPort, between.password, direct.hostPort)
		n.start()
		n.pull("up.test/app")
		wantOrder(t, z, between, a)
		if !between.sawCredentials() {
			t.Error("the mirror got no credentials")
		}
		n.pull(direct.hostPort + "/direct")
	})
}

func TestDefaultMirror(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		all, own := n.serve(server{name: "all.test"}), n.serve(server{name: "own.test"})
		upstream := n.serve(server{name: "any.test"})
		n.apply(`
			registries:
				_default: {TRUST, mirrors: [{endpoint: all.test, TRUST}]}
				special.test: {mirrors: [{endpoint: own.test, TRUST}]}
				heir.test: {TRUST}`)
		n.start()
		n.pull("special.test/special")
		wantUnasked(t, all)
		wantOrder(t, own)
		n.pull("heir.test/heir")
		n.pull("any.test/mirrored")
		wantUnasked(t, upstream)
		all.stop()
		n.pull("any.test/direct")
	})
}

func TestFallbackWhenAMirrorIsDown(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		mirror, upstream := n.serve(server{name: "mirror.test"}), n.serve(server{name: "up.test"})
		n.apply(`
			registries:
				up.test: {TRUST, mirrors: [{endpoint: unresolvable.test}, {endpoint: mirror.test, TRUST}]}`)
		n.start()
		n.pull("up.test/mirrored")
		wantUnasked(t, upstream)
		mirror.stop()
		n.pull("up.test/direct")
	})
}

func TestNoFallback(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		// A refused handshake would not count as a request, so the whole node trusts the CA.
		mirror := n.serve(server{name: "mirror.test"})
		named, other := n.serve(server{name: "named.test"}), n.serve(server{name: "other.test"})
		n.write("/etc/ssl/certs/ca-certificates.crt", authority().pem)
		n.apply(`
			registries:
				_default: {fallback: false, mirrors: [{endpoint: mirror.test}]}
				named.test: {mirrors: [{endpoint: unresolvable.test}, {endpoint: mirror.test}]}`)
		n.start()
		n.pull("named.test/one")
		n.pull("other.test/two")
		mirror.stop()
		n.failToPull("named.test/three")
		n.failToPull("other.test/four")
		wantUnasked(t, named, other)
	})
}

func TestMirrorChangesNeedNoRestart(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		all, old, next := n.serve(server{name: "all.test"}), n.serve(server{name: "old.test"}), n.serve(server{name: "next.test"})
		const config = `
			registries:
				_default: {mirrors: [{endpoint: all.test, TRUST}]}
				%s`
		n.apply(config, "up.test: {mirrors: [{endpoint: old.test, TRUST}]}")
		n.start()
		n.pull("up.test/one")
		before := n.read(configPath)

		n.apply(config, "up.test: {mirrors: [{endpoint: next.test, TRUST}]}")
		n.pull("up.test/two")
		// A directory left behind, even an empty one, would hide the default.
		n.apply(config, "")
		n.pull("up.test/three")

		wantOrder(t, old, next, all)
		if n.read(configPath) != before {
			t.Error("config.toml changed")
		}
	})
}

func TestPrivateCA(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		n.serve(server{name: "mirror.test"})
		n.apply(`
			registries:
				inline.test: {mirrors: [{endpoint: mirror.test, ca: %q}]}
				unchecked.test: {mirrors: [{endpoint: mirror.test, skipVerify: true}]}
				untrusted.test: {mirrors: [{endpoint: mirror.test}]}`, authority().pem)
		n.start()
		if err := n.tryPull("untrusted.test/app"); err == nil || !strings.Contains(err.Error()+n.read("/log"), "unknown authority") {
			t.Errorf("without the CA: %v", err)
		}
		n.pull("inline.test/inline")
		n.pull("unchecked.test/unchecked")
	})
}

func TestClientCertificate(t *testing.T) {
	eachRelease(t, func(_ *testing.T, n *node) {
		n.serve(server{name: "mirror.test", mutualTLS: true})
		n.serve(server{name: "up.test", mutualTLS: true})
		client := issue("node.test")
		n.write("/etc/nodeagent/client.key", client.keyPEM)
		n.apply(`
			registries:
				with.test: {mirrors: [{endpoint: mirror.test, TRUST, clientCertificate: {certificate: %q, key: {file: /etc/nodeagent/client.key}}}]}
				up.test: {TRUST, clientCertificate: {certificate: %[1]q, key: %q}}
				without.test: {mirrors: [{endpoint: mirror.test, TRUST}]}`, client.pem, client.keyPEM)
		n.start()
		n.failToPull("without.test/without")
		n.pull("with.test/with")
		n.pull("up.test/up")
	})
}
