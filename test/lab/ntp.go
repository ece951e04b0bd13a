//go:build linux

package lab

import (
	"encoding/binary"
	"net"
	"time"
)

// TimeServer is the name of the server that [Lab.ServeTime] starts.
const TimeServer = "ntp.lab.test"

// ServeTime answers NTP requests with the host's clock until the test ends, as a server of RFC 4330 does.
func (l *Lab) ServeTime() {
	l.t.Helper()
	conn, err := net.ListenPacket("udp", net.JoinHostPort(HostIP, "123"))
	must(l.t, err)
	l.t.Cleanup(func() { _ = conn.Close() })
	go func() {
		for {
			request := make([]byte, 48)
			_, client, err := conn.ReadFrom(request)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(ntpAnswer(request, time.Now()), client) // the client asks again
		}
	}()
}

func ntpAnswer(request []byte, now time.Time) []byte {
	const (
		versionMask, serverMode = 0x38, 4
		stratum                 = 1
		precision               = 256 - 20 // 2^-20 s
		secondsFrom1900To1970   = 2208988800
	)
	stamp := uint64(now.Unix()+secondsFrom1900To1970)<<32 | uint64(now.Nanosecond())<<32/1e9
	answer := make([]byte, 48)
	copy(answer, []byte{request[0]&versionMask | serverMode, stratum, request[2], precision})
	copy(answer[12:], "LOCL")
	binary.BigEndian.PutUint64(answer[16:], stamp) // when the clock was set
	copy(answer[24:], request[40:])                // when the client sent
	binary.BigEndian.PutUint64(answer[32:], stamp) // when the request came
	binary.BigEndian.PutUint64(answer[40:], stamp) // when the answer left
	return answer
}
