package containerd

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

func newPair(t *testing.T) (certificate, key spec.Secret) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	encode := func(kind string) func([]byte, error) spec.Secret {
		return func(der []byte, err error) spec.Secret {
			if err != nil {
				t.Fatal(err)
			}
			return spec.NewSecret(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
		}
	}
	return encode("CERTIFICATE")(x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)),
		encode("PRIVATE KEY")(x509.MarshalPKCS8PrivateKey(private))
}

// wantProblems matches each problem, in order, with a part of its text.
func wantProblems(t *testing.T, got diag.Problems, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(p diag.Problem, part string) bool {
		return strings.Contains(p.String(), part) && !strings.Contains(p.String(), password) &&
			(p.Severity != diag.Error) == (strings.HasPrefix(part, "warning") || strings.HasPrefix(part, "note"))
	}) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProblems(t *testing.T) {
	certificate, key := newPair(t)
	_, otherKey := newPair(t)
	secret, unread := spec.NewSecret(password), spec.Secret{File: "/unread"}
	entry := func(g Registry) Config { return Config{Registries: registries{"r.example": g}} }
	mirror := func(m ...Mirror) Config { return entry(Registry{Mirrors: m}) }
	login := func(c Credentials) Config { return entry(Registry{Credentials: &c}) }
	twice := func(a, b *Credentials) Config {
		return mirror(Mirror{Endpoint: "m.example/v2/a", Credentials: a}, Mirror{Endpoint: "m.example/v2/b", Credentials: b})
	}
	runtime := func(rt Runtime) Config { return Config{Runtimes: map[string]Runtime{"x": rt}} }
	var many []Mirror
	for i := range 65 {
		many = append(many, Mirror{Endpoint: "m" + strconv.Itoa(i) + ".example"})
	}

	for name, tc := range map[string]struct {
		config Config
		want   string
	}{
		"empty":              {Config{}, ""},
		"pause image":        {Config{SandboxImage: "https://r.example/pause"}, "sandboxImage: not an image reference"},
		"downloads":          {Config{MaxConcurrentDownloads: -1}, "negative"},
		"name leads outside": {Config{Registries: registries{"../../etc": {}}}, "without a scheme or a path"},
		"name with password": {Config{Registries: registries{"u:" + password + "@r.example": {}}}, "no user or password"},
		"upper case":         {Config{Registries: registries{"Docker.io": {}}}, `warning: registries: "Docker.io" has upper case`},
		"64 mirrors":         {mirror(many[:64]...), ""},
		"65 mirrors":         {mirror(many...), "mirrors: 65 mirrors are more than the limit of 64"},
		"star":               {Config{Registries: registries{"*": {}}}, "every registry is _default"},
		"hub's API host":     {Config{Registries: registries{"registry-1.docker.io": {Mirrors: mirrors("m.example")}}}, "warning: registries.registry-1"},
		"default's login":    {Config{Registries: registries{"_default": {Credentials: user("u", password)}}}, "any registry that a pod names"},

		"password in the URL": {mirror(Mirror{Endpoint: "https://u:" + password + "@m.example"}), "mirrors[0].endpoint: containerd ignores"},
		"mirror twice":        {mirror(mirrors("m.example", "https://M.example/v2/")...), "mirrors[1].endpoint: https://m.example/v2/ is in the list twice"},
		"nowhere to pull":     {entry(Registry{Fallback: new(false)}), "nothing can be pulled"},
		"listed upstream":     {entry(Registry{Fallback: new(false), Mirrors: mirrors("r.example")}), "warning: registries.r.example.fallback"},
		"unused credentials":  {entry(Registry{Fallback: new(false), Mirrors: mirrors("m.example"), Credentials: user("u", password)}), "warning: registries.r.example: these"},

		"localhost":           {Config{Registries: registries{"localhost:5000": {}}}, "note: registries.localhost:5000: with this entry localhost:5000 is reached over verified https; without it containerd would use http"},
		"loopback, no port":   {Config{Registries: registries{"127.0.0.1": {}}}, "note: registries.127.0.0.1: with this entry 127.0.0.1 needs a trusted certificate"},
		"localhost over http": {Config{Registries: registries{"localhost:5000": {Mirrors: mirrors("http://localhost:5000")}}}, ""},
		"localhost with a CA": {Config{Registries: registries{"localhost:5000": {CA: certificate}}}, ""},

		"no form":          {login(Credentials{}), "exactly one form"},
		"two forms":        {login(Credentials{Auth: unread, IdentityToken: unread}), "exactly one form"},
		"no username":      {login(Credentials{Password: unread}), "needs a username"},
		"no password":      {login(Credentials{Username: "u"}), "needs a password"},
		"empty password":   {login(*user("u", "")), "password: the value is empty"},
		"colon":            {login(*user("u:"+password, password)), "username: HTTP cannot"},
		"auth in the open": {login(Credentials{Auth: secret}), "auth: not USER:PASSWORD"},
		"unread auth":      {login(Credentials{Auth: unread}), ""},

		"http":           {mirror(Mirror{Endpoint: "http://m.example", Credentials: user("u", password)}), "unencrypted"},
		"http, opted in": {mirror(Mirror{Endpoint: "http://m.example", Credentials: user("u", password), AllowCredentialsOverHTTP: true}), ""},
		"http, by host":  {mirror(Mirror{Endpoint: "http://m.example"}, Mirror{Endpoint: "m.example", Credentials: user("u", password)}), "mirrors[0].endpoint: the credentials"},
		"http upstream":  {entry(Registry{Mirrors: mirrors("http://r.example"), Credentials: user("u", password)}), "unencrypted"},
		"http default, once": {Config{Registries: registries{
			"_default": {Mirrors: []Mirror{{Endpoint: "http://m.example", Credentials: user("u", password)}}}, "a.example": {},
		}}, "_default.mirrors[0].endpoint"},

		"two passwords":         {twice(user("u", password), user("u", "other")), "mirrors[1].credentials: m.example has other credentials"},
		"one login, two forms":  {twice(user("u", password), &Credentials{Auth: spec.NewSecret("dTpodW50ZXIy")}), ""},
		"unread, may agree":     {twice(user("u", password), &Credentials{Username: "u", Password: unread}), ""},
		"unread, another user":  {twice(user("u", password), &Credentials{Username: "v", Password: unread}), "other credentials"},
		"upstream, two logins":  {entry(Registry{Credentials: user("u", password), Mirrors: []Mirror{{Endpoint: "r.example", Credentials: user("v", password)}}}), "other credentials"},
		"CA as a path":          {entry(Registry{CA: spec.NewSecret("/etc/ca.pem")}), "ca: this holds no PEM certificate"},
		"CA with its key":       {entry(Registry{CA: spec.NewSecret(certificate.Reveal() + key.Reveal())}), "private key"},
		"CA on one line":        {entry(Registry{CA: spec.NewSecret(strings.ReplaceAll(certificate.Reveal(), "\n", " "))}), "line breaks"},
		"CA damaged":            {entry(Registry{CA: spec.NewSecret(strings.Replace(certificate.Reveal(), "\nMI", "\nAA", 1))}), "block 1"},
		"CA with a header":      {entry(Registry{CA: spec.NewSecret(strings.Replace(certificate.Reveal(), "\nMI", "\nName: a\n\nMI", 1))}), "has headers"},
		"CA unread":             {entry(Registry{CA: unread, ClientCertificate: &ClientCertificate{certificate, unread}}), ""},
		"CA for http":           {mirror(Mirror{Endpoint: "http://m.example", CA: certificate}), "no use for ca"},
		"another client's key":  {entry(Registry{ClientCertificate: &ClientCertificate{certificate, otherKey}}), "not a matching pair"},
		"unchecked certificate": {mirror(Mirror{Endpoint: "m.example", SkipVerify: true}), "warning: registries.r.example.mirrors[0].skipVerify"},

		"default runtime": {Config{DefaultRuntime: "nvidai", Runtimes: map[string]Runtime{"nvidia": {Binary: "nv"}}}, `did you mean "nvidia"`},
		"handler":         {Config{Runtimes: map[string]Runtime{"My_GPU": {Binary: "nv"}}}, "no RuntimeClass"},
		"shim":            {runtime(Runtime{Type: "kata"}), "not a shim's name"},
		"removed shim":    {runtime(Runtime{Type: "io.containerd.runc.v1"}), "gone from 2.0"},
		"foreign binary":  {runtime(Runtime{Type: "io.containerd.kata.v2", Binary: "/k"}), "binary: only"},
		"relative binary": {runtime(Runtime{Binary: "bin/nv"}), "neither an absolute path"},
		"annotation":      {runtime(Runtime{Binary: "nv", PodAnnotations: []string{"["}}), "podAnnotations[0]"},
		"alias":           {runtime(Runtime{}), "warning: runtimes.x"},
	} {
		t.Run(name, func(t *testing.T) {
			_, got := render(tc.config, on(1, 7))
			wantProblems(t, got, slices.DeleteFunc([]string{tc.want}, func(s string) bool { return s == "" })...)
		})
	}
}

func TestVersions(t *testing.T) {
	for _, tc := range []struct {
		major, minor int
		version      string
		want         []string
	}{
		{1, 5, "version = 2", []string{"too old"}},
		{1, 6, "version = 2", []string{"warning: containerd 1.6 is older"}},
		{1, 7, "version = 2", nil},
		{2, 0, "version = 3", nil},
		{2, 4, "version = 3", nil},
		{2, 5, "version = 3", []string{"warning: containerd 2.5 is newer"}},
		{3, 0, "version = 3", []string{"warning: containerd 3.0 is newer"}},
	} {
		state, got := render(Config{}, on(tc.major, tc.minor))
		wantProblems(t, got, tc.want...)
		if !strings.HasPrefix(string(state.Files[0].Content), header+tc.version) {
			t.Errorf("%d.%d gets\n%s", tc.major, tc.minor, state.Files[0].Content)
		}
	}
}

func TestSupportTable(t *testing.T) {
	for _, tc := range []struct {
		kubelet, major, minor int
		recommended           string
	}{{35, 1, 7, ""}, {35, 2, 0, "2.1"}, {36, 1, 7, "2.2"}, {36, 2, 1, "2.2"}, {36, 2, 2, ""}, {37, 2, 2, "2.3"}, {38, 1, 7, "2.3"}, {38, 2, 4, ""}} {
		in := on(tc.major, tc.minor)
		in.Facts.Kubelet.Version = facts.Version{Major: 1, Minor: tc.kubelet}
		_, got := render(Config{}, in)
		if tc.recommended == "" && len(got) > 0 ||
			tc.recommended != "" && (len(got) != 1 || got[0].Severity != diag.Warning || !strings.Contains(got[0].Hint, tc.recommended)) {
			t.Errorf("%+v: got %q", tc, got)
		}
		in.Facts.Containerd.Assumed = true
		_, got = render(Config{}, in)
		wantProblems(t, got)
	}
}

func TestReferrersOnlyWhereContainerdKnowsIt(t *testing.T) {
	c := Config{Registries: registries{"r.example": {Mirrors: mirrors("m.example")}}}
	for minor, want := range map[int]int{1: 0, 2: 2} {
		if hosts := string(mustRender(t, c, on(2, minor))[paths.ContainerdHosts+"/r.example/hosts.toml"].Content); strings.Count(hosts, "referrers") != want {
			t.Errorf("2.%d gets\n%s", minor, hosts)
		}
	}
}

func TestOnlyGVisorWithAConfigFileGetsAnOptionsType(t *testing.T) {
	for _, tc := range []struct {
		runtime Runtime
		want    bool
	}{
		{Runtime{Type: "io.containerd.runsc.v1", ConfigPath: "/etc/runsc.toml"}, true},
		{Runtime{Type: "io.containerd.runsc.v1"}, false},
		{Runtime{Type: "io.containerd.kata.v2", ConfigPath: "/etc/kata.toml"}, false},
	} {
		config := string(mustRender(t, Config{Runtimes: map[string]Runtime{"x": tc.runtime}}, on(1, 7))[paths.ContainerdConfig].Content)
		if strings.Contains(config, "TypeUrl = 'io.containerd.runsc.v1.options'") != tc.want {
			t.Errorf("%+v gets\n%s", tc.runtime, config)
		}
	}
}

func TestTheDefaultRuntimeMustBeInstalled(t *testing.T) {
	report := func(c Config, existing []string) diag.Problems {
		in := on(1, 7)
		in.Facts.Live = true
		in.Facts.Existing = existing
		_, problems := render(c, in)
		return problems
	}
	gpu := Config{DefaultRuntime: "nvidia", Runtimes: map[string]Runtime{"nvidia": {Binary: "/bin/nv"}}}
	wantProblems(t, report(gpu, nil), "warning: runtimes.nvidia.binary: /bin/nv does not exist")
	wantProblems(t, report(gpu, gpu.Needs().Exist))
}
