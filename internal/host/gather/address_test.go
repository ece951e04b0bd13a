package gather

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func route4(device, mask, metric string) string {
	return device + "\t00000000\t0100000A\t0003\t0\t0\t" + metric + "\t" + mask + "\t0\t0\t0\n"
}

func route6(device, metric, flags string) string {
	zero := strings.Repeat("0", 32)
	return strings.Join([]string{zero, "00", zero, "00", zero, metric, "00000001", "00000000", flags, device}, " ") + "\n"
}

func TestAddress(t *testing.T) {
	const header = "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT\n"
	v6 := route6("lo", "00000001", "00200201") + route6("eth0", "00000400", "00000003")
	tests := []struct{ name, ipv4, ipv6, want string }{
		{"lowest metric", route4("eth1", "00000000", "1024") + route4("eth0", "00000000", "200"), "", "10.0.0.4"},
		{"a metric printed as negative is high", route4("eth1", "00000000", "-1") + route4("eth0", "00000000", "200"), "", "10.0.0.4"},
		{"half of the address space is no default", route4("eth1", "00000080", "0"), "", ""},
		{"an interface without an address", route4("tun0", "00000000", "0") + route4("eth1", "00000000", "5"), "", "10.1.0.4"},
		{"IPv4 first", route4("eth1", "00000000", "9999"), v6, "10.1.0.4"},
		{"IPv6 alone", "", v6, "fd00::4"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			m := node(t, files{ipv4Routes.file: header + tt.ipv4, ipv6Routes.file: tt.ipv6})
			if got, err := m.awaitAddress(t.Context(), 0); got != tt.want || err != nil {
				t.Errorf("got %q, %v; want %q", got, err, tt.want)
			}
		})
	}
}

func TestAddressWait(t *testing.T) {
	v6 := route6("eth0", "00000400", "00000003")
	tests := []struct {
		name, ipv6 string
		ipv4After  time.Duration
		want       string
	}{
		{"a late route", "", 15 * time.Second, "10.0.0.4"},
		{"too late", "", 25 * time.Second, ""},
		{"IPv4 just behind IPv6", v6, 2 * time.Second, "10.0.0.4"},
		{"IPv6 does not wait the whole time", v6, 5 * time.Second, "fd00::4"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := node(t, files{ipv6Routes.file: tt.ipv6})
				late := time.AfterFunc(tt.ipv4After, func() { files{ipv4Routes.file: route4("eth0", "00000000", "0")}.write(t, m.root) })
				defer late.Stop()
				if got, err := m.awaitAddress(t.Context(), 20*time.Second); got != tt.want || err != nil {
					t.Errorf("got %q, %v; want %q", got, err, tt.want)
				}
			})
		})
	}
}

func TestAddressWaitEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := node(t, nil).gather(ctx, Options{Stated: sized, AddressWait: time.Hour}); fault.CodeOf(err) != fault.Interrupted {
		t.Errorf("got %v", err)
	}
}

func FuzzDefaultDevices(f *testing.F) {
	f.Add(route4("eth0", "00000000", "1") + route6("eth0", "00000400", "00000003"))
	f.Fuzz(func(t *testing.T, listing string) {
		for _, device := range append(ipv4Routes.defaultDevices(listing), ipv6Routes.defaultDevices(listing)...) {
			if device == "" || !strings.Contains(listing, device) {
				t.Errorf("invented the device %q", device)
			}
		}
	})
}
