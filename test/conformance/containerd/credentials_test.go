//go:build conformance && linux

package containerd_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

func TestEveryCredentialForm(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		n.serve(server{name: "basic.test", user: "u", password: "basic-secret"})
		n.serve(server{name: "bearer.test", user: "u", password: "bearer-secret", bearer: true})
		n.serve(server{name: "auth.test", user: "u", password: "auth:secret", bearer: true})
		n.serve(server{name: "token.test", identityToken: "refresh-secret", bearer: true})
		n.serve(server{name: "plain.test", user: "u", password: "plain-secret", plainHTTP: true})
		n.serve(server{name: "registry-1.docker.io", user: "u", password: "hub-secret", bearer: true})
		wrong := n.serve(server{name: "wrong.test", user: "u", password: "right-secret", bearer: true})
		out := n.apply(`
			registries:
				a.test: {mirrors: [{endpoint: basic.test, TRUST, credentials: {username: u, password: basic-secret}}]}
				b.test: {mirrors: [{endpoint: "bearer.test:443", TRUST, credentials: {username: u, password: bearer-secret}}]}
				c.test: {mirrors: [{endpoint: auth.test, TRUST, credentials: {auth: %q}}]}
				d.test: {mirrors: [{endpoint: token.test, TRUST, credentials: {identityToken: refresh-secret}}]}
				e.test: {mirrors: [{endpoint: "http://plain.test", allowCredentialsOverHTTP: true, credentials: {username: u, password: plain-secret}}]}
				f.test: {mirrors: [{endpoint: wrong.test, TRUST, credentials: {username: u, password: wrong-secret}}]}
				docker.io: {TRUST, credentials: {username: u, password: hub-secret}}`, base64.StdEncoding.EncodeToString([]byte("u:auth:secret")))
		if strings.Contains(out, "-secret") {
			t.Errorf("nodeagent printed a secret:\n%s", out)
		}
		n.start()
		for _, image := range []string{"a.test/a", "b.test/b", "c.test/c", "d.test/d", "e.test/e", "private/hub"} {
			n.pull(image)
		}
		n.failToPull("f.test/f")
		if !wrong.sawCredentials() {
			t.Error("the wrong password was never tried")
		}
	})
}

func TestAwkwardPasswords(t *testing.T) {
	passwords := []string{
		`"double" and 'single'`, `back\slash\n\`, "{\n  \"key\": \"line\\n\"\r\n}", `'''"""`, " padded\t",
		"$HOME %s #x [y] = z", "pässwörd 🔑 \u2028", "\x01\x1b\x7f",
	}
	eachRelease(t, func(_ *testing.T, n *node) {
		var registries strings.Builder
		for i, password := range passwords {
			n.serve(server{name: fmt.Sprintf("r%d.test", i), user: `corp\o'neil`, password: password, bearer: i%2 == 0})
			n.write(fmt.Sprintf("/password%d", i), password+"\n")
			fmt.Fprintf(&registries, `r%d.test: {TRUST, credentials: {username: "corp\\o'neil", password: {file: /password%[1]d}}}, `, i)
		}
		n.apply("\n\tregistries: {%s}", registries.String())
		n.start()
		for i := range passwords {
			n.pull(fmt.Sprintf("r%d.test/app%[1]d", i))
		}
	})
}

func TestCredentialsGoOnlyToTheirHost(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		basic := n.serve(server{name: "basic.test", user: "other", password: "other"})
		bearer := n.serve(server{name: "sub.ours.test", user: "other", password: "other", bearer: true})
		blobs := n.serve(server{name: "blobs.test"})
		ours := n.serve(server{name: "ours.test", user: "u", password: "secret", redirectBlobs: "https://blobs.test"})
		upstream := n.serve(server{name: "up.test", user: "other", password: "other"})
		n.apply(`
			registries:
				up.test:
					TRUST
					mirrors:
						- {endpoint: basic.test, TRUST}
						- {endpoint: sub.ours.test, TRUST}
						- {endpoint: ours.test, TRUST, credentials: {username: u, password: secret}}`)
		n.start()
		n.pull("up.test/one")
		ours.stop()
		n.failToPull("up.test/two")
		wantOrder(t, basic, bearer, ours, blobs, upstream)
		for _, r := range []*registry{basic, bearer, blobs, upstream} {
			if r.sawCredentials() {
				t.Errorf("%s got credentials: %+v", r.name, r.seen())
			}
		}
	})
}
