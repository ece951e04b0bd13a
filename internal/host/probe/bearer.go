package probe

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// tokenService is where a Bearer challenge sends the client.
type tokenService struct {
	*client
	realm *url.URL
	query url.Values
}

// denial is a token service's refusal.
type denial struct{ status int }

func (d denial) Error() string { return statusText(d.status) }

func (l *login) bearer(ctx context.Context, c challenge) (Result, error) {
	realm, err := url.Parse(c.params["realm"])
	if err != nil || realm.Host == "" || realm.Scheme != "https" && realm.Scheme != "http" {
		return result(HTTP, "the Bearer challenge of %s names no token service", l.url.Host), nil
	}
	service := tokenService{client: l.client, realm: realm, query: url.Values{"scope": strings.Fields(c.params["scope"])}}
	if name := c.params["service"]; name != "" {
		service.query.Set("service", name)
	}
	switch {
	case l.secret == "":
		return l.anonymous(ctx, service)
	case realm.Scheme == "http" && l.url.Scheme == "https":
		return unverified("%s wants the credentials sent unencrypted to %s; containerd does so, this probe does not", l.url.Host, realm.Host), nil
	}

	token, err := service.tokenFor(ctx, l)
	if d, ok := errors.AsType[denial](err); ok {
		return result(Unauthorized, "the token service %s refuses the credentials (%v)", realm.Host, d), nil
	} else if err != nil {
		return Result{}, err
	}
	a, err := l.get(ctx, l.url.String(), "Bearer "+token)
	if err != nil {
		return Result{}, err
	}
	if r := l.verdict(a); r.Kind != OK {
		return r, nil
	}

	// Some services answer a wrong password with the token that anyone gets. A deliberately wrong one would
	// show that for sure, but could lock the account when a whole fleet tries it.
	subject, named := subjectOf(token)
	if named && !slices.Contains([]string{"", "anonymous", "(anonymous)"}, subject) {
		return l.verdict(a), nil
	}
	anyones, err := service.get(ctx, "")
	switch {
	case err != nil:
		return l.verdict(a), nil
	case named || anyones == token:
		return result(Unauthorized, "the token service %s answers the credentials with an anonymous token", realm.Host), nil
	}
	return unverified("%s gives tokens to anyone, so only a private image can prove the credentials", realm.Host), nil
}

func (l *login) anonymous(ctx context.Context, service tokenService) (Result, error) {
	token, err := service.get(ctx, "")
	d, denied := errors.AsType[denial](err)
	if denied && d.status == http.StatusUnauthorized {
		return result(Unauthorized, "%s asks for credentials, and has none", l.url.Host), nil
	}
	if err != nil && !denied {
		return Result{}, err
	}
	if !denied {
		a, err := l.get(ctx, l.url.String(), "Bearer "+token)
		if err != nil {
			return Result{}, err
		}
		if !isDenial(a.status) {
			return l.verdict(a), nil
		}
	}
	// Public registries tend to grant anonymous access by repository, and the probe names none.
	return unverified("%s answers, but only a pull can show whether it serves anonymous users", l.url.Host), nil
}

// tokenFor posts the credentials in OAuth's way, then falls back on Basic as containerd does.
func (s tokenService) tokenFor(ctx context.Context, l *login) (string, error) {
	form := url.Values{"client_id": {"nodeagent"}, "service": {s.query.Get("service")}}
	if scopes := s.query["scope"]; len(scopes) > 0 {
		form.Set("scope", strings.Join(scopes, " "))
	}
	if l.user == "" {
		form.Set("grant_type", "refresh_token")
		form.Set("refresh_token", l.secret)
	} else {
		form.Set("grant_type", "password")
		form.Set("username", l.user)
		form.Set("password", l.secret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.realm.String(), strings.NewReader(form.Encode()))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	a, err := s.do(request)
	if err != nil {
		return "", err
	}
	// An identity token that is refused here stays refused: the other way could only yield an anonymous token.
	if l.user == "" && (a.status == http.StatusBadRequest || a.status == http.StatusUnauthorized) {
		return "", denial{a.status}
	}
	if slices.Contains([]int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusNotFound}, a.status) ||
		a.status == http.StatusMethodNotAllowed && l.user != "" {
		return s.get(ctx, l.basicHeader())
	}
	return tokenIn(a)
}

func (s tokenService) get(ctx context.Context, authorization string) (string, error) {
	target, query := *s.realm, s.realm.Query()
	for key, values := range s.query {
		query[key] = append(query[key], values...)
	}
	target.RawQuery = query.Encode()
	a, err := s.client.get(ctx, target.String(), authorization)
	if err != nil {
		return "", err
	}
	return tokenIn(a)
}

func tokenIn(a answer) (string, error) {
	if isDenial(a.status) {
		return "", denial{a.status}
	}
	var body struct {
		Token       string `json:"token"`
		AccessToken string `json:"access_token"`
	}
	if a.status/100 != 2 || json.Unmarshal(a.body, &body) != nil || body.Token+body.AccessToken == "" {
		return "", fail(HTTP, "the token service %s answers %s and no token", a.from.Host, statusText(a.status))
	}
	return cmp.Or(body.AccessToken, body.Token), nil
}

// subjectOf returns whom a token was issued to, if it is a JWT that says so.
func subjectOf(token string) (subject string, ok bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return "", false
	}
	var claims struct {
		Subject *string `json:"sub"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Subject == nil {
		return "", false
	}
	return *claims.Subject, true
}
