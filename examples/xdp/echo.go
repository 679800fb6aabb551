//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/wiresum/wiresum/examples/internal/lab"
)

const echoAddress = lab.ServerAddress + ":40000"

// echoDuring bounces datagrams off the server from before work until after it,
// and returns their number. Nothing sends one again, so one loss is an error.
func (l example) echoDuring(work func() error) (echoes int, err error) {
	var server net.PacketConn
	err = l.Server.Do(func() (err error) { server, err = net.ListenPacket("udp", echoAddress); return err })
	if err != nil {
		return 0, err
	}
	defer server.Close()
	client, err := l.Dial(echoAddress)
	if err != nil {
		return 0, err
	}
	defer client.Close()

	done := make(chan error, 1)
	for ; ; echoes++ {
		finished := len(done) > 0
		if err := echo(client, server); err != nil {
			return 0, fmt.Errorf("datagram %d was lost: %w", echoes+1, err)
		}
		if echoes == 0 {
			go func() { done <- work() }()
		} else if finished {
			return echoes + 1, <-done
		}
	}
}

func echo(client net.Conn, server net.PacketConn) error {
	deadline, buffer := time.Now().Add(10*time.Second), make([]byte, 64)
	_, err := client.Write(buffer)
	if err := errors.Join(err, client.SetReadDeadline(deadline), server.SetReadDeadline(deadline)); err != nil {
		return err
	}
	_, from, err := server.ReadFrom(buffer)
	if err == nil {
		_, err = server.WriteTo(buffer, from)
	}
	if err == nil {
		_, err = client.Read(buffer)
	}
	return err
}
