//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

// snapLength leaves 78 bytes of payload behind Ethernet, IPv6 and the longest TCP header.
const snapLength = 192

// A packet is a captured frame. A fragment has no valid addresses.
type packet struct {
	info     gopacket.CaptureInfo
	data     []byte
	from, to netip.AddrPort
	tcp      bool
	headers  int // bytes before the payload
}

func (p packet) hasPayload() bool { return p.from.IsValid() && len(p.data) > p.headers }

func decode(data []byte, info gopacket.CaptureInfo) packet {
	p := packet{info: info, data: data}
	frame := gopacket.NewPacket(data, layers.LinkTypeEthernet, gopacket.DecodeOptions{Lazy: true, NoCopy: true})
	transport := frame.TransportLayer()
	if transport == nil || len(transport.LayerContents()) == 0 {
		p.headers = len(frame.LinkLayer().LayerContents()) + len(frame.NetworkLayer().LayerContents())
		return p
	}
	end := func(host, port gopacket.Endpoint) netip.AddrPort {
		address, _ := netip.AddrFromSlice(host.Raw())
		return netip.AddrPortFrom(address, binary.BigEndian.Uint16(port.Raw()))
	}
	hosts, ports := frame.NetworkLayer().NetworkFlow(), transport.TransportFlow()
	p.from, p.to = end(hosts.Src(), ports.Src()), end(hosts.Dst(), ports.Dst())
	p.tcp = transport.LayerType() == layers.LayerTypeTCP
	p.headers = len(data) - len(transport.LayerPayload()) // veth pads no frame
	return p
}

// readPackets reads a pcap file, compressed or not.
func readPackets(path string) ([]packet, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := pcapgo.NewReader(file)
	if err != nil {
		return nil, err
	}
	var packets []packet
	for {
		data, info, err := reader.ReadPacketData()
		if errors.Is(err, io.EOF) {
			return packets, nil
		}
		if err != nil {
			return nil, err
		}
		packets = append(packets, decode(data, info))
	}
}

// pack makes a compressed pcap file that keeps so many bytes of each payload.
func pack(packets []packet, payload int) ([]byte, error) {
	var packed bytes.Buffer
	zip, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	if err != nil {
		return nil, err
	}
	w := pcapgo.NewWriter(zip)
	errs := []error{w.WriteFileHeader(snapLength, layers.LinkTypeEthernet)}
	for _, p := range packets {
		p.info.CaptureLength = min(len(p.data), p.headers+payload)
		errs = append(errs, w.WritePacket(p.info, p.data[:p.info.CaptureLength]))
	}
	err = errors.Join(append(errs, zip.Close())...)
	return packed.Bytes(), err
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o644)
}
