// Package imds asks Azure's instance metadata service about the VM.
package imds

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const (
	azureEndpoint = "http://169.254.169.254"
	instancePath  = "/metadata/instance?api-version=2021-02-01"
	maxBody       = 1 << 20

	requestTimeout = 5 * time.Second
	// The first pause keeps us under the limit of five requests a second, which the whole VM shares.
	firstPause = 250 * time.Millisecond
	maxPause   = 4 * time.Second
	// Azure promises to be back within 70 s of a 410. Other passing failures get as long, because giving
	// up costs a new node its join.
	retryFor = 70 * time.Second
)

// errPartial is retried: the service answers 200 with what it has while one of its own sources is down.
var errPartial = errors.New("the answer is incomplete: it lacks compute.vmSize")

// clock lets tests skip the pauses.
type clock interface {
	Now() time.Time
	After(time.Duration) <-chan time.Time
}

type wallClock struct{}

func (wallClock) Now() time.Time                         { return time.Now() }
func (wallClock) After(d time.Duration) <-chan time.Time { return time.After(d) }

// failure is one failed request.
type failure struct {
	err        error
	retry      bool
	retryAfter time.Duration
}

// Fetch asks the service at endpoint, http://HOST[:PORT], or at Azure's address if that is empty.
// Every error is a fault.Metadata.
func Fetch(ctx context.Context, endpoint string) (*facts.Azure, error) {
	return fetch(ctx, cmp.Or(endpoint, azureEndpoint), wallClock{})
}

func fetch(ctx context.Context, endpoint string, clock clock) (*facts.Azure, error) {
	request, err := http.NewRequest(http.MethodGet, strings.TrimRight(endpoint, "/")+instancePath, http.NoBody)
	if err != nil || request.URL.Scheme != "http" || request.URL.Host == "" {
		return nil, fault.New(fault.Metadata, "the metadata service's endpoint is not of the form http://HOST[:PORT]")
	}
	request.Header.Set("Metadata", "true")
	unavailable := func(err error) error {
		return fault.New(fault.Metadata, "metadata service at %s: %w", request.URL.Host, err)
	}

	start := clock.Now()
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		azure, failed := ask(ctx, request)
		switch {
		case failed == nil:
			return azure, nil
		case !failed.retry:
			return nil, unavailable(failed.err)
		}
		left := retryFor - clock.Now().Sub(start)
		if left <= 0 {
			return nil, unavailable(fmt.Errorf("%w, for %s", failed.err, retryFor))
		}
		select {
		case <-ctx.Done():
		case <-clock.After(max(firstPause, min(left, max(pause, failed.retryAfter)))):
		}
		if ctx.Err() != nil {
			return nil, unavailable(fmt.Errorf("%w; stopped asking: %w", failed.err, context.Cause(ctx)))
		}
	}
}

func ask(ctx context.Context, request *http.Request) (*facts.Azure, *failure) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, fmt.Errorf("no answer after %s", requestTimeout))
	defer cancel()
	// A bare transport of our own uses no proxy and follows no redirect.
	transport := &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: maxBody}
	response, err := transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, &failure{err: err, retry: true}
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, refusal(response)
	}

	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	switch {
	case err != nil:
		return nil, &failure{err: fmt.Errorf("reading the answer: %w", err), retry: true}
	case len(body) > maxBody:
		return nil, &failure{err: fmt.Errorf("the answer is larger than %d MiB", maxBody>>20)}
	}
	azure, err := decode(body)
	if err != nil {
		return nil, &failure{err: err, retry: errors.Is(err, errPartial)}
	}
	return azure, nil
}

func refusal(response *http.Response) *failure {
	status := response.StatusCode
	f := &failure{err: fmt.Errorf("answered %d %s", status, http.StatusText(status))}
	// A VM that has only just been created may get a 404.
	f.retry = status == http.StatusNotFound || status == http.StatusGone || status == http.StatusTooManyRequests ||
		status >= http.StatusInternalServerError
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16); err == nil {
		f.retryAfter = time.Duration(seconds) * time.Second
	}
	return f
}

func decode(body []byte) (*facts.Azure, error) {
	var instance struct {
		Network *struct{} `json:"network"`
		Compute *struct {
			VMSize   string `json:"vmSize"`
			Location string `json:"location"`
			Zone     string `json:"zone"`
			Priority string `json:"priority"`
			// The sibling "tags" joins them with semicolons, which a value may hold too.
			TagsList []struct {
				Name  string `json:"name"`
				Value string `json:"value"`
			} `json:"tagsList"`
		} `json:"compute"`
	}
	if err := json.Unmarshal(body, &instance); err != nil {
		return nil, fmt.Errorf("the answer is not instance metadata: %w", err)
	}
	compute := instance.Compute
	if compute == nil && instance.Network == nil {
		return nil, errors.New("the answer is not instance metadata: it lacks compute.vmSize")
	}
	if compute == nil || compute.VMSize == "" {
		return nil, errPartial
	}
	azure := &facts.Azure{VMSize: compute.VMSize, Location: compute.Location, Zone: compute.Zone, Priority: compute.Priority}
	for _, tag := range compute.TagsList {
		if azure.Tags == nil {
			azure.Tags = map[string]string{}
		}
		azure.Tags[tag.Name] = tag.Value
	}
	return azure, nil
}
