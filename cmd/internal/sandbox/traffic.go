package sandbox

import (
	"io"
	"sync/atomic"
)

// An SSHReport counts the traffic of all hosts together.
type SSHReport struct {
	Logins int64 `json:"logins"`
	// RoundTrips counts the times that a session answered what it was sent.
	RoundTrips int64 `json:"round_trips"`
}

type traffic struct{ logins, roundTrips atomic.Int64 }

func (t *traffic) report() SSHReport { return SSHReport{t.logins.Load(), t.roundTrips.Load()} }

// A dialogue is the input and output of a session. Output that follows input is a round trip.
type dialogue struct {
	io.ReadWriter
	traffic *traffic
	asked   atomic.Bool
}

func (d *dialogue) Read(buf []byte) (int, error) {
	n, err := d.ReadWriter.Read(buf)
	if n > 0 {
		d.asked.Store(true)
	}
	return n, err
}

func (d *dialogue) Write(data []byte) (int, error) {
	if d.asked.Swap(false) {
		d.traffic.roundTrips.Add(1)
	}
	return d.ReadWriter.Write(data)
}
