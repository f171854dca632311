package fetch

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"
)

const (
	lookupTimeout  = 10 * time.Second
	addressTimeout = 5 * time.Second
	connectTimeout = 15 * time.Second
)

// dialer looks each name up once a run, so the addresses that were checked are
// the ones dialled, whatever the name's server says the second time.
type dialer struct {
	lookup  func(ctx context.Context, host string) ([]netip.Addr, error)
	connect func(ctx context.Context, network, address string) (net.Conn, error)
	// idleTimeout is how long a connection may stay silent.
	idleTimeout time.Duration
	lookups     sync.Map
}

// dialError is a failure to find or connect to a host.
type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

func (d *dialer) addresses(ctx context.Context, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	once, _ := d.lookups.LoadOrStore(host, sync.OnceValues(func() ([]netip.Addr, error) {
		// Others share the answer, so it must not depend on the first caller's deadline.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookupTimeout)
		defer cancel()
		return d.lookup(ctx, host)
	}))
	return once.(func() ([]netip.Addr, error))()
}

// refuseLinkLocal keeps the checkout away from a cloud's metadata service.
func (d *dialer) refuseLinkLocal(ctx context.Context, host string) error {
	// A name that does not resolve fails in dial, unless HTTPS_PROXY resolves it.
	ips, _ := d.addresses(ctx, host)
	for _, ip := range ips {
		ip = ip.Unmap().WithZone("")
		// The last two are metadata services outside the link-local ranges: AWS's and Alibaba's.
		if ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast() || ip.String() == "fd00:ec2::254" || ip.String() == "100.100.100.200" {
			return fmt.Errorf("%s is a link-local or metadata address, which the repository's URLs may not reach", ip)
		}
	}
	return nil
}

func (d *dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, dialError{err}
	}
	ips, err := d.addresses(ctx, host)
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	for _, ip := range ips {
		attempt, cancel := context.WithTimeout(ctx, addressTimeout)
		var conn net.Conn
		conn, err = d.connect(attempt, network, net.JoinHostPort(ip.Unmap().String(), port))
		cancel()
		if err == nil {
			return idleTimeoutConn{conn, d.idleTimeout}, nil
		}
	}
	return nil, dialError{err}
}

// idleTimeoutConn fails when nothing has moved for a while, so that a stalled
// download ends soon and a slow one does not.
type idleTimeoutConn struct {
	net.Conn
	idleTimeout time.Duration
}

func (c idleTimeoutConn) Read(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.idleTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c idleTimeoutConn) Write(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.idleTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
