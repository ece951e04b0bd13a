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

	"github.com/containerd/containerd/remotes/docker/auth"
	remoteserrors "github.com/containerd/containerd/remotes/errors"
)

// tokenService is where a Bearer challenge sends the client.
type tokenService struct {
	*client
	host    string
	options auth.TokenOptions
}

func (l *login) bearer(ctx context.Context, c auth.Challenge) (Result, error) {
	realm, err := url.Parse(c.Parameters["realm"])
	if err != nil || realm.Host == "" || realm.Scheme != "https" && realm.Scheme != "http" {
		return result(HTTP, "the Bearer challenge of %s names no token service", l.url.Host), nil
	}
	service := tokenService{client: l.client, host: realm.Host, options: auth.TokenOptions{
		Realm: realm.String(), Service: c.Parameters["service"], Scopes: strings.Fields(c.Parameters["scope"]),
	}}
	switch {
	case l.secret == "":
		return l.anonymous(ctx, service)
	case realm.Scheme == "http" && l.url.Scheme == "https":
		return unverified("%s wants the credentials sent unencrypted to %s; containerd does so, this probe does not", l.url.Host, realm.Host), nil
	}

	token, err := service.tokenFor(ctx, l.user, l.secret)
	if status := statusOf(err); status != 0 {
		return result(Unauthorized, "the token service %s refuses the credentials (%s)", realm.Host, statusText(status)), nil
	} else if err != nil {
		return Result{}, err
	}
	answer, err := l.get(ctx, l.url.String(), "Bearer "+token)
	if err != nil {
		return Result{}, err
	}
	if r := l.verdict(answer); r.Kind != OK {
		return r, nil
	}

	// Some services answer a wrong password with the token that anyone gets. A deliberately wrong one would
	// show that for sure, but could lock the account when a whole fleet tries it.
	subject, named := subjectOf(token)
	if named && !slices.Contains([]string{"", "anonymous", "(anonymous)"}, subject) {
		return l.verdict(answer), nil
	}
	anonymous, err := service.token(ctx)
	switch {
	case err != nil:
		return l.verdict(answer), nil
	case named || anonymous == token:
		return result(Unauthorized, "the token service %s answers the credentials with an anonymous token", realm.Host), nil
	}
	return unverified("%s gives tokens to anyone, so only a private image can prove the credentials", realm.Host), nil
}

func (l *login) anonymous(ctx context.Context, service tokenService) (Result, error) {
	token, err := service.token(ctx)
	denied := isDenial(statusOf(err))
	if statusOf(err) == http.StatusUnauthorized {
		return result(Unauthorized, "%s asks for credentials, and has none", l.url.Host), nil
	}
	if err != nil && !denied {
		return Result{}, err
	}
	if !denied {
		answer, err := l.get(ctx, l.url.String(), "Bearer "+token)
		if err != nil {
			return Result{}, err
		}
		if !isDenial(answer.StatusCode) {
			return l.verdict(answer), nil
		}
	}
	// Public registries tend to grant anonymous access by repository, and the probe names none.
	return unverified("%s answers, but only a pull can show whether it serves anonymous users", l.url.Host), nil
}

// tokenFor posts the credentials in OAuth's way, then falls back on Basic as containerd does.
func (s tokenService) tokenFor(ctx context.Context, user, secret string) (string, error) {
	s.options.Username = user
	s.options.Secret = secret
	response, err := auth.FetchTokenWithOAuth(ctx, &http.Client{Transport: s.client}, nil, "nodeagent", s.options)
	if err == nil {
		return response.AccessToken, nil
	}
	status := statusOf(err)
	refused := status == http.StatusBadRequest || status == http.StatusUnauthorized
	switch {
	case refused && user == "": // with an identity token, the other way could only yield an anonymous token
		return "", err
	case refused, status == http.StatusNotFound, status == http.StatusMethodNotAllowed && user != "":
		return s.token(ctx)
	}
	return "", s.explain(err)
}

// token asks with GET, and anonymously unless the options hold credentials.
func (s tokenService) token(ctx context.Context) (string, error) {
	response, err := auth.FetchToken(ctx, &http.Client{Transport: s.client}, nil, s.options)
	if err != nil {
		return "", s.explain(err)
	}
	return response.Token, nil
}

// explain passes on a denial and a failure on the way. containerd's other errors quote the URL or the answer.
func (s tokenService) explain(err error) error {
	status := statusOf(err)
	if _, named := errors.AsType[Result](err); named || isDenial(status) {
		return err
	}
	return result(HTTP, "the token service %s answers %s and no token", s.host, statusText(cmp.Or(status, http.StatusOK)))
}

// statusOf returns the status with which a token service refused, or 0 for any other error.
func statusOf(err error) int {
	e, _ := errors.AsType[remoteserrors.ErrUnexpectedStatus](err)
	return e.StatusCode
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
