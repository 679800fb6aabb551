//go:build linux

package main

import (
	"fmt"
	"math"
	"strings"
)

const (
	coapPort     = 5683
	coapDeafPort = 5685 // nothing listens, so requests are sent again
)

// A coapResource is served by every CoAP site.
type coapResource struct {
	Path     string
	Content  string
	Format   int  // Content-Format; the scripted server leaves it out if negative
	Separate bool // the scripted server acknowledges first and answers later
	Cached   bool // the scripted server adds ETag and Max-Age
}

func coapResources(d dice) []coapResource {
	return several(80, func() coapResource {
		lwm2m := fmt.Sprintf("%d/0/%d", pick(d, 3, 3303, 3311), d.size(1, 5850))
		return coapResource{
			Path:     pick(d, d.path("/", 2), d.path("/", 4), d.path("/", 4), lwm2m, "api/v1/"+d.hex(20)+"/"+d.word()),
			Content:  d.payloads(300, 3000)(),
			Format:   pick(d, -1, 0, 0, 50, 50, 42),
			Separate: d.chance(0.15),
			Cached:   d.chance(0.3),
		}
	})
}

// putResources creates the resources on libcoap's example server.
func putResources(resources []coapResource) (jobs []job) {
	for i, res := range resources {
		j := command("coap-client-notls", "-m", "put", "-t", max(res.Format, 0), "-e", res.Content,
			"coap://127.0.0.1/"+res.Path)
		j.delay = seconds(i) / 100
		jobs = append(jobs, j)
	}
	return jobs
}

// A coapSession is the requests that one socket sends.
type coapSession struct {
	Delay       seconds
	Port        int
	Confirmable bool
	Token       string // where the library allows a choice
	BlockSize   int    // asked for, if not 0
	Requests    []coapRequest
	Observe     seconds // how long to observe what the one request names
	Pings       int
}

type coapRequest struct {
	Pause   seconds
	Method  string
	Path    string
	Query   string
	Payload string
}

// coapSessions plans the usual roles of a client.
func coapSessions(r *run) []coapSession {
	return several(40, func() coapSession {
		s := coapSession{
			Delay:       r.pause(0, 3),
			Port:        coapPort,
			Confirmable: r.chance(0.75),
			Token:       r.hex(pick(r.dice, 0, 1, 2, 4, 4, 8)),
		}
		switch role := r.Float64(); {
		case role < 0.42: // asks once
			s.Requests = []coapRequest{newCoAPRequest(r)}
		case role < 0.58: // works through several resources
			s.Requests = several(r.size(2, 16), func() coapRequest { return newCoAPRequest(r) })
		case role < 0.72: // polls or reports
			s.Requests = repeatedRequest(r)
		case role < 0.82:
			s.Observe = r.pause(2, 12)
			s.Requests = []coapRequest{{Method: "GET", Path: pick(r.dice, "time", pick(r.dice, r.resources...).Path)}}
		case role < 0.9:
			s.BlockSize = 16 << r.between(1, 6)
			s.Requests = []coapRequest{{Method: "GET", Path: pick(r.dice, "example_data", ".well-known/core")}}
		case role < 0.95: // keeps a NAT binding open
			s.Pings, s.Requests = r.size(1, 6), []coapRequest{newCoAPRequest(r)}
		default:
			s.Port, s.Requests = coapDeafPort, []coapRequest{newCoAPRequest(r)}
		}
		return s
	})
}

func newCoAPRequest(r *run) coapRequest {
	q := coapRequest{Pause: r.pause(0, 0.4), Method: "GET", Path: pick(r.dice, r.resources...).Path}
	if r.chance(0.2) {
		q.Query = strings.Join(several(r.size(1, 3), func() string { return r.word() + "=" + r.hex(r.size(1, 12)) }),
			"&")
	}
	switch kind := r.Float64(); {
	case kind < 0.36:
		q.Method, q.Payload = pick(r.dice, "PUT", "POST"), r.payloads(300, 2500)()
	case kind < 0.42: // registers, as an LwM2M device does
		q.Method, q.Path, q.Query = "POST", "rd", "ep="+r.identifier()+"&lt=300&lwm2m=1.1&b=U"
		q.Payload = strings.Join(several(r.size(3, 20),
			func() string { return fmt.Sprintf("</%d/0>", r.size(1, 3350)) }), ",")
	case kind < 0.52: // names what may not exist
		q.Method, q.Path = pick(r.dice, "GET", "DELETE"), r.word()+r.hex(1)
	case kind < 0.56:
		q.Path, q.Query = ".well-known/core", pick(r.dice, "", "rt=ticks", "href=/t*")
	}
	return q
}

func repeatedRequest(r *run) []coapRequest {
	n := r.size(3, 30)
	like, payload := newCoAPRequest(r), r.payloads(200, 900)
	like.Pause = r.pace(n)
	if like.Path == ".well-known/core" {
		n = 2
	}
	return several(n, func() coapRequest {
		q := like
		if q.Payload != "" {
			q.Payload = payload()
		}
		return q
	})
}

// libcoap plays sessions with coap-client, which can only repeat one request.
func libcoap(scheme string) func(*run) []job {
	return func(r *run) (jobs []job) {
		sessions := coapSessions(r)
		if scheme != "coap" {
			sessions = sessions[:12] // CoAP over TCP is rare
		}
		for _, s := range sessions {
			q := s.Requests[0]
			if scheme != "coap" {
				s.Port = coapPort
			}
			wait := max(int(math.Ceil(float64(s.Observe))), s.Pings)
			j := command("coap-client-notls", "-m", q.Method, "-B", max(wait+1, 10), "-G", min(len(s.Requests), 8)).
				when(!s.Confirmable, "-N").when(s.Token != "", "-T", s.Token).
				when(q.Payload != "", "-e", q.Payload).when(q.Payload != "" && r.chance(0.6), "-t", "json").
				when(s.BlockSize > 0, "-b", s.BlockSize).when(wait > 0, "-s", wait).when(s.Pings > 0, "-K", 1).
				when(!s.Confirmable && q.Payload != "" && r.chance(0.5), "-O", "258,0x1a"). // No-Response
				when(r.chance(0.3), "-O", "3,"+r.word()+".example.com").                    // Uri-Host
				when(scheme == "coap" && r.chance(0.08), "-l", 2).                          // lose the second datagram
				with(strings.TrimSuffix(fmt.Sprintf("%s://%s/%s?%s", scheme, r.authority(s.Port), q.Path, q.Query),
					"?"))
			j.delay, j.refused = s.Delay, s.Port == coapDeafPort
			jobs = append(jobs, j)
		}
		return jobs
	}
}
