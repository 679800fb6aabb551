//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"time"

	"github.com/wiresum/wiresum/examples/internal/lab"
)

// A protocol makes up sessions: what the client sends, what the server answers, and so on in turn.
type protocol struct {
	class   string
	udp     bool
	session func(r *rand.Rand) []string
}

var known = []protocol{
	{"http", false, func(r *rand.Rand) []string {
		body := word(r, 400)
		return []string{
			fmt.Sprintf("GET /%s HTTP/1.1\r\nHost: %s.example\r\nAccept: */*\r\n\r\n", word(r, 30), word(r, 12)),
			fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(body), body),
		}
	}},
	{"redis", false, func(r *rand.Rand) []string {
		key := word(r, 20)
		return []string{fmt.Sprintf("*2\r\n$3\r\nGET\r\n$%d\r\n%s\r\n", len(key), key), "$-1\r\n"}
	}},
	{"mqtt", false, func(r *rand.Rand) []string {
		connect := "\x00\x04MQTT\x04\x02\x00\x3c\x00" + counted(word(r, 20))
		return []string{"\x10" + counted(connect), "\x20\x02\x00\x00"}
	}},
	{"dns", true, func(r *rand.Rand) []string {
		id, name := noise(r, 2), counted(word(r, 20))+"\x07example\x00"
		rest := "\x00\x01\x00\x00\x00\x00\x00\x00" + name + "\x00\x01\x00\x01"
		return []string{id + "\x01\x00" + rest, id + "\x81\x83" + rest}
	}},
	{"ntp", true, func(r *rand.Rand) []string {
		sent := noise(r, 8)
		return []string{
			"\x23" + string(make([]byte, 39)) + sent,
			"\x24\x02\x06\xe7\x00\x00\x01" + noise(r, 1) + "\x00\x00\x02" + noise(r, 13) + sent + noise(r, 16),
		}
	}},
}

// meters is a protocol of our own invention. Its sessions end long before `unknown` would settle.
var meters = protocol{"meters", false, func(r *rand.Rand) (messages []string) {
	meter := noise(r, 4)
	message := func(kind byte, body string) string {
		header := binary.BigEndian.AppendUint16([]byte{0xa7, 'M', 'R', kind}, uint16(len(body)))
		return string(header) + meter + body
	}
	for range 2 + r.IntN(3) {
		messages = append(messages, message(byte(1+r.IntN(3)), noise(r, 4+r.IntN(120))), message(0x80, noise(r, 2)))
	}
	return messages
}}

func counted(text string) string { return string([]byte{byte(len(text))}) + text }

func word(r *rand.Rand, longest int) string { return draw(r, 3+r.IntN(longest-2), 'a', 26) }

func noise(r *rand.Rand, size int) string { return draw(r, size, 0, 256) }

func draw(r *rand.Rand, size, first, values int) string {
	text := make([]byte, size)
	for i := range text {
		text[i] = byte(first + r.IntN(values))
	}
	return string(text)
}

// hosts holds sessions between the lab's client and server, over real sockets.
type hosts struct {
	*lab.Lab
	random   *rand.Rand
	sessions int
}

// talk holds some sessions of each protocol. The first has the given port, and the others the next ones.
func (h *hosts) talk(protocols []protocol, port, rounds int) error {
	for range rounds {
		for i, p := range protocols {
			if err := h.session(p, port+i); err != nil {
				return fmt.Errorf("a session of %s: %w", p.class, err)
			}
		}
	}
	return nil
}

func (h *hosts) session(p protocol, port int) error {
	h.sessions++ // a port of its own makes each a flow of its own
	client := &net.TCPAddr{IP: net.ParseIP(lab.ClientAddress), Port: 1024 + h.sessions%30000}
	ends, err := h.connect(p.udp, client, &net.TCPAddr{IP: net.ParseIP(lab.ServerAddress), Port: port})
	for _, end := range ends {
		if end != nil {
			defer end.Close()
			err = errors.Join(err, end.SetDeadline(time.Now().Add(lab.Patience)))
		}
	}
	for turn, message := range p.session(h.random) {
		if err == nil {
			_, err = io.WriteString(ends[turn%2], message)
		}
		if err == nil {
			_, err = io.ReadFull(ends[1-turn%2], make([]byte, len(message)))
		}
	}
	return err
}

// connect returns the client's socket and the server's.
func (h *hosts) connect(udp bool, client, server *net.TCPAddr) (ends [2]net.Conn, err error) {
	dial := func(end int, from, to *net.TCPAddr) func() error {
		return func() (err error) {
			dialer, network := net.Dialer{LocalAddr: from, Timeout: lab.Patience}, "tcp"
			if udp {
				dialer.LocalAddr, network = (*net.UDPAddr)(from), "udp"
			}
			ends[end], err = dialer.Dial(network, to.String())
			return err
		}
	}
	if udp {
		err = errors.Join(h.Client.Do(dial(0, client, server)), h.Server.Do(dial(1, server, client)))
		return ends, err
	}
	var listener net.Listener
	if err := h.Server.Do(func() (err error) { listener, err = net.ListenTCP("tcp", server); return err }); err != nil {
		return ends, err
	}
	defer listener.Close()
	if err = h.Client.Do(dial(0, client, server)); err == nil {
		ends[1], err = listener.Accept()
	}
	return ends, err
}
