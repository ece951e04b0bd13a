package gather

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/wait"
)

const (
	addressPoll = 50 * time.Millisecond
	// ipv4Grace keeps a dual-stack node from getting its IPv6 address on boots where DHCPv4 is the slower.
	ipv4Grace = 3 * time.Second
)

// addressLister returns an interface's addresses, the primary one first.
type addressLister func(name string) []netip.Addr

// routeTable is the layout of one of the kernel's route listings. The numbers are columns.
type routeTable struct {
	file                        string
	ipv4                        bool
	device, mask, flags, metric int
	metricBase                  int
}

var (
	ipv4Routes = routeTable{file: "/proc/net/route", ipv4: true, device: 0, mask: 7, flags: 3, metric: 6, metricBase: 10}
	ipv6Routes = routeTable{file: "/proc/net/ipv6_route", device: 9, mask: 1, flags: 8, metric: 5, metricBase: 16}
)

// awaitAddress returns the address of the default route's interface, or "" if there is none in time.
func (m machine) awaitAddress(ctx context.Context, limit time.Duration) (string, error) {
	deadline := time.Now().Add(limit)
	for {
		if address := m.address(ipv4Routes); address != "" {
			return address, nil
		}
		address := m.address(ipv6Routes)
		if address != "" && time.Until(deadline) > ipv4Grace {
			deadline = time.Now().Add(ipv4Grace)
		}
		if !time.Now().Before(deadline) {
			return address, nil
		}
		if !wait.For(ctx, addressPoll) {
			return "", ctx.Err()
		}
	}
}

func (m machine) address(table routeTable) string {
	listing, _ := m.root.ReadFile(table.file) // a kernel without the protocol lacks the file
	for _, device := range table.defaultDevices(string(listing)) {
		for _, address := range m.addresses(device) {
			if address.Is4() == table.ipv4 && address.IsGlobalUnicast() {
				return address.String()
			}
		}
	}
	return ""
}

// defaultDevices returns the interfaces of the usable default routes, lowest metric first.
func (t routeTable) defaultDevices(listing string) []string {
	const up, reject = 0x1, 0x200
	type route struct {
		device string
		metric uint32
	}
	var routes []route
	for line := range strings.Lines(listing) {
		fields := strings.Fields(line)
		if len(fields) < 10 || strings.Trim(fields[t.mask], "0") != "" {
			continue
		}
		flags, flagsErr := strconv.ParseUint(fields[t.flags], 16, 32)
		metric, metricErr := strconv.ParseInt(fields[t.metric], t.metricBase, 64) // IPv4's is printed signed
		if flagsErr == nil && metricErr == nil && flags&(up|reject) == up {
			routes = append(routes, route{fields[t.device], uint32(metric)})
		}
	}
	slices.SortStableFunc(routes, func(a, b route) int { return cmp.Compare(a.metric, b.metric) })
	devices := make([]string, len(routes))
	for i, r := range routes {
		devices[i] = r.device
	}
	return devices
}

func interfaceAddresses(name string) []netip.Addr {
	device, err := net.InterfaceByName(name)
	if err != nil {
		return nil
	}
	networks, _ := device.Addrs()
	var addresses []netip.Addr
	for _, network := range networks {
		if prefix, err := netip.ParsePrefix(network.String()); err == nil {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}
