package registry

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

func TestParseAddress(t *testing.T) {
	for _, tc := range []struct {
		in    string
		exact bool
		want  string // the URL, or a part of the error
	}{
		{in: "h.example", want: "https://h.example/v2/"},
		{in: "HTTP://H.Example:5000/", want: "http://h.example:5000/v2/"},
		{in: "httpd.example", want: "https://httpd.example/v2/"},
		{in: "https://h.example/v2/", want: "https://h.example/v2/"},
		{in: "https://h.example/v2/proxy", want: "https://h.example/v2/proxy/"},
		{in: "https://h.example//Hub/", want: "https://h.example/Hub/v2/"},
		{in: "https://h.example/nov2", want: "https://h.example/nov2/v2/"},
		{in: "https://h.example/api", exact: true, want: "https://h.example/api/"},
		{in: "https://[FD00::7]:5000", want: "https://[fd00::7]:5000/v2/"},
		{in: "docker.io", want: "https://registry-1.docker.io/v2/"},
		{in: "m.example.com.", want: "https://m.example.com./v2/"},
		{in: "http://my_mirror:5000", want: "http://my_mirror:5000/v2/"},
		{in: "m.example.com..", want: "not a DNS name"},
		{in: "10.0.0.1.", want: "not a DNS name"},
		{in: "", want: "not a DNS name"},
		{in: "h.example ", want: "not a DNS name"},
		{in: "oci://h.example", want: "scheme"},
		{in: "https://u:hunter2/x@h.example", want: "belong in credentials"},
		{in: "h.example?hunter2", want: "query"},
		{in: "fd00::7", want: "needs brackets"},
		{in: "[fe80::1%eth0]", want: "without a zone"},
		{in: "[10.0.0.1]", want: "IPv6"},
		{in: "h.example:", want: "port"},
		{in: "h.example:65536", want: "port"},
		{in: "h.example/a/../b", want: "path"},
		{in: `h.example/a"b`, want: "path"},
	} {
		a, err := ParseAddress(tc.in, tc.exact)
		if err == nil && a.URL() != tc.want || err != nil && (!strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%q: got %q, %v; want %q", tc.in, a.URL(), err, tc.want)
		}
	}
}

func FuzzParseAddress(f *testing.F) {
	for _, s := range []string{"h.example", "http://[::1]:80/v2/a", "a/b//c/", "[", "://"} {
		f.Add(s, false)
	}
	f.Fuzz(func(t *testing.T, s string, exact bool) {
		a, err := ParseAddress(s, exact)
		if err != nil {
			return
		}
		u, err := url.Parse(a.URL())
		if err != nil || u.Scheme != a.Scheme || u.Host != a.Host || u.Path != a.Path+"/" || strings.ContainsAny(a.URL(), "\"'\\ \t\r\n") {
			t.Fatalf("%q gives %+v, which reads back as %v, %v", s, a, u, err)
		}
		if again, err := ParseAddress(a.Scheme+"://"+a.Host+a.Path, true); again != a {
			t.Fatalf("%+v reads back as %+v, %v", a, again, err)
		}
	})
}

func TestCheckName(t *testing.T) {
	for _, name := range []string{"a_b.c", "docker.io", "localhost", "registry:5000", "10.0.0.1", "[fd00::7]:5000", "MyRegistry.azurecr.io"} {
		if err := CheckName(name); err != nil {
			t.Errorf("%q: %v", name, err)
		}
	}
	for _, name := range []string{"", ".", "..", "../x", "a.b/c", `a.b\c`, "a.b\x00", "https://a.b", "*.a.b", "a.b.", "a_b.c:5000", "_a.b", "a_b", "hub", "index.docker.io", "a.b:0", strings.Repeat("a.", 127) + "a"} {
		if CheckName(name) == nil {
			t.Errorf("%q is accepted", name)
		}
	}
}

func FuzzCheckName(f *testing.F) {
	for _, name := range []string{"a.b", "a.b:1", "[::1]", "..", "a/.."} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if CheckName(name) != nil {
			return
		}
		if dir, base := path.Split(path.Join("/certs.d", name)); dir != "/certs.d/" || base != name || len(name) > 254 {
			t.Fatalf("%q is not one element of a path", name)
		}
		if image, err := NormalizeImage(name + "/a/b"); image != name+"/a/b:latest" {
			t.Fatalf("no image can name %q: %q, %v", name, image, err)
		}
	})
}
