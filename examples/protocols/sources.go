package main

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/background"
)

// classes are the protocols that the model names. It learns to reject all others.
var classes = strings.Fields(`
	amqp bacnet bgp bittorrent coap cotp dcerpc dhcp dhcpv6 dnp3 dns dtls ftp http imap irc isakmp kafka kerberos ldap
	memcache modbus mongo mqtt mysql nbdgm nbns ntp openvpn pgsql pop quic radius rdp redis rip rtsp s7comm sip smb
	smtp snmp socks ssdp ssh stun syslog tds telnet tftp tls vnc wg xmpp`)

// sameAs names the protocols that have another's format, or are a part of it.
var sameAs = map[string]string{
	"mdns": "dns", "llmnr": "dns", "gquic": "quic", "h2c": "http", "ripng": "rip", "bt-dht": "bittorrent", "utp": "bittorrent",
}

// formless protocols carry whatever they are given, so they teach and test nothing.
var formless = []string{"ftp-data"}

// flow is a flow with payload, and where it is from.
type flow struct {
	traffic.Flow
	protocol, capture string
	source            string // empty for the project's own recordings
}

func readSources(dir string) (all []flow, err error) {
	corpus, err := traffic.Find(nil, dir)
	if err != nil {
		return nil, err
	}
	public, errPublic := corpus.Dataset(accuracy.Steps(model.DefaultWindow))
	own, errOwn := background.Taught()
	if err := cmp.Or(errPublic, errOwn); err != nil {
		return nil, err
	}
	for _, data := range []*traffic.Dataset{public, own} {
		for _, sample := range data.Samples {
			name := data.Classes[sample.Class]
			f := flow{Flow: sample.Flow, protocol: cmp.Or(sameAs[name], name), capture: data.Captures[sample.Capture]}
			if data == public {
				f.source = sourceOf(f.capture)
			}
			if f.FirstPayload() != nil && !slices.Contains(formless, name) {
				all = append(all, f)
			}
		}
	}
	examples, err := readExamples()
	return append(all, examples...), err
}

// readExamples returns the example data that is of one protocol, with each class of a set as one source.
func readExamples() (all []flow, _ error) {
	for _, set := range []string{"iot", "tls"} {
		corpus, err := traffic.Find(nil, filepath.Join("examples", set, "captures"))
		if err != nil {
			return nil, err
		}
		if err := corpus.EachFlow(accuracy.Steps(model.DefaultWindow), func(_ traffic.Capture, f *traffic.Flow, class string) error {
			protocol := map[string]string{"iot": class, "tls": "tls"}[set]
			if f.FirstPayload() != nil && slices.Contains(classes, protocol) {
				all = append(all, flow{Flow: f.Clone(), protocol: protocol, capture: set + "/" + class})
			}
			return nil
		}); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// sourceOf returns the project that a capture is from. NFStream's tests are nDPI's.
func sourceOf(capture string) string {
	name := filepath.Base(capture)
	if strings.Contains(name, "nfstream") || strings.Contains(name, "nDPI") {
		return "nDPI"
	}
	return name
}

// inPlain ends a flow where it turns to TLS. Met from there on, it is nothing but TLS.
func (f flow) inPlain() traffic.Flow {
	first := f.FirstPayload()
	for i := range f.Steps {
		b := f.Steps[i].Head.Bytes
		isRecord := b[0] >= 20 && b[0] <= 23 && b[1] == 3 && b[2] <= 4 // a content type and a version
		if isRecord && f.protocol != "tls" && &f.Steps[i] != first {
			f.Steps = f.Steps[:i]
			break
		}
	}
	return f.Flow
}

// dataset returns some of the flows, with those of no class as foreign.
func dataset(all []flow, use func(flow) bool) (*traffic.Dataset, error) {
	data := &traffic.Dataset{}
	index := func(list *[]string, name string) int {
		if !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
		return slices.Index(*list, name)
	}
	for _, f := range slices.SortedStableFunc(slices.Values(all), func(a, b flow) int { return cmp.Compare(a.protocol, b.protocol) }) {
		if use(f) {
			data.Samples = append(data.Samples, traffic.Sample{
				Flow: f.inPlain(), Class: index(&data.Classes, f.protocol), Capture: index(&data.Captures, f.capture),
			})
		}
	}
	return data, data.Keep(slices.DeleteFunc(slices.Clone(classes), func(name string) bool { return !slices.Contains(data.Classes, name) }))
}
