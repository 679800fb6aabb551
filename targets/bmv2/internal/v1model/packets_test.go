package v1model_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc/codes"

	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/stf"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
)

// TestPrograms plays each STF test in testdata. They pass on real BMv2, so they
// hold the embedded switch to it also where BMv2 is not installed.
func TestPrograms(t *testing.T) {
	scripts, err := filepath.Glob("testdata/*.stf")
	if len(scripts) == 0 {
		t.Fatal("no tests", err)
	}
	for _, script := range scripts {
		name := strings.TrimSuffix(filepath.Base(script), ".stf")
		t.Run(name, func(t *testing.T) {
			p := compile(t, name)
			switchtest.Each(t, func(t *testing.T, sw switchtest.Switch) {
				must.Do(t, stf.Run(t.Context(), sw, p.JSON, p.P4Info, string(readFile(t, script))))
			})
		})
	}
}

func TestPacketInAndOut(t *testing.T) {
	eachLoaded(t, func(t *testing.T, c *client) {
		const packetIn = `packet { payload: "%s" metadata { metadata_id: 1 value: "\x55" }
			metadata { metadata_id: 2 value: "%s" } }`
		const toCPU = `metadata { metadata_id: 1 value: "\xff" }`
		primary, backup := c.lead(), c.stand(0)
		backup.wantRole(codes.AlreadyExists, 1)
		c.wantResult(toController, 0x1234, dropped)
		primary.want(fmt.Sprintf(packetIn, `\6\x12\x34\0`, `\3`))

		// None of these three gets into the pipeline.
		backup.send(`packet { payload: "lost" ` + toCPU + `}`)
		primary.send(`packet { payload: "lost" ` + toCPU + `metadata { metadata_id: 3 } }`)
		primary.send(`packet { payload: "lost" ` + toCPU + `metadata { metadata_id: 2 value: "\x80" } }`)

		primary.send(`packet { payload: "abc?rest" ` + toCPU + `metadata { metadata_id: 2 value: "d" } }`)
		primary.want(fmt.Sprintf(packetIn, "abcdrest", `\xff`))
		primary.send(`packet { payload: "abc?" ` + toCPU + `}`)
		primary.want(fmt.Sprintf(packetIn, `abc\0`, `\xff`))

		c.roundTrip()
		primary.send(`packet { payload: "out?" metadata { metadata_id: 1 value: "\1\2" } }`)
		got, err := c.ports.Recv()
		must.Do(t, err)
		wantEqual(t, "packet-out", got, dataplane.Packet{Port: 0x102, Data: []byte("out\x00")})
	})
}

func digestList(id int, keys ...byte) string {
	text := fmt.Sprintf("digest { digest_id: $sighting_t list_id: %d ", id)
	for _, key := range keys {
		text += fmt.Sprintf(`data { struct { members { bitstring: "\x%02x" } members { bitstring: "\3" } } }`, key)
	}
	return text + "}"
}

func TestDigests(t *testing.T) {
	tests := []struct {
		name, config string
		keys         []uint16
		want         []string
	}{
		{"one by one", "max_list_size: 1", []uint16{0, 1}, []string{digestList(1, 0), digestList(2, 1)}},
		{"merged", "max_list_size: 2", []uint16{1, 1, 2}, []string{digestList(1, 1, 2)}},
		{"timeout", "max_timeout_ns: 1000000", []uint16{1}, []string{digestList(1, 1)}},
		{
			"unacknowledged", "max_list_size: 1 ack_timeout_ns: 60000000000",
			[]uint16{1, 1, 2}, []string{digestList(1, 1), digestList(2, 2)},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			eachLoaded(t, func(t *testing.T, c *client) {
				primary, subscription := c.lead(), "digest_entry { digest_id: $sighting_t config {"+test.config+"} }"
				must.Do(t, c.write(insert, subscription))
				c.wantRead(subscription, subscription)
				for _, key := range test.keys {
					c.exchange(probe(sighting, key))
				}
				for _, want := range test.want {
					primary.want(want)
				}
			})
		})
	}
}

func TestDigestRepeatsAfterAckOrTimeout(t *testing.T) {
	for name, ackTimeout := range map[string]time.Duration{"ack": time.Hour, "timeout": 1} {
		t.Run(name, func(t *testing.T) {
			eachLoaded(t, func(t *testing.T, c *client) {
				primary := c.lead()
				const entry = "digest_entry { digest_id: $sighting_t config { max_list_size: 1 ack_timeout_ns: %d } }"
				must.Do(t, c.write(insert, fmt.Sprintf(entry, ackTimeout)))
				c.exchange(probe(sighting, 1))
				primary.want(digestList(1, 1))

				// Nothing says when the sample is free again, so keep trying.
				var second *p4v1.StreamMessageResponse
				ended := make(chan error, 1)
				go func() {
					var err error
					second, err = primary.Recv()
					ended <- err
				}()
				for ; len(ended) == 0; time.Sleep(10 * time.Millisecond) {
					if name == "ack" {
						primary.send("digest_ack { digest_id: $sighting_t list_id: 1 }")
					}
					c.exchange(probe(sighting, 1))
				}
				must.Do(t, <-ended)
				wantEqual(t, "list id", second.GetDigest().GetListId(), 2)
			})
		})
	}
}

func TestEmptyDigestConfigWaitsFor1024Samples(t *testing.T) {
	eachLoaded(t, func(t *testing.T, c *client) {
		primary := c.lead()
		must.Do(t, c.write(insert, "digest_entry { digest_id: $sighting_t config {} }"))
		var sightings []dataplane.Packet
		for key := range uint16(1024) {
			sightings = append(sightings, probe(sighting, key))
		}
		c.exchange(sightings...)
		wantEqual(t, "samples", len(primary.next().GetDigest().GetData()), 1024)
	})
}

func TestDataplaneAdmitsOneClient(t *testing.T) {
	eachEmpty(t, func(t *testing.T, c *client) {
		t.Parallel() // each refusal takes a second
		_, err := dataplane.Dial(c.ctx, c.sw.DataplaneAddr(), c.device)
		wantCode(t, "without a pipeline", err, codes.Unavailable)

		must.Do(t, c.push(verifyAndCommit, 1))
		c.wantResult(byFixed, 1, 0x11)
		c.roundTrip()
		_, err = dataplane.Dial(c.ctx, c.sw.DataplaneAddr(), c.device)
		wantCode(t, "second client", err, codes.ResourceExhausted)

		must.Do(t, c.ports.Close())
		c.ports = nil
		c.wantResult(byFixed, 1, 0x11)
	})
}

func TestExchangeKeepsOrderAcrossDrops(t *testing.T) {
	eachLoaded(t, func(t *testing.T, c *client) {
		var in, want []dataplane.Packet
		for i := range 1500 {
			p := probe(visit, uint16(i))
			if p.ID = uint64(i + 1); i%3 == 0 || i > 1000 && i < 1200 {
				p.Data[0] = byPrefix // drops
			} else {
				want = append(want, dataplane.Packet{
					ID: p.ID, Port: 1, Data: append(slices.Clone(p.Data[:3]), byte(len(want))),
				})
			}
			in = append(in, p)
		}
		wantEqual(t, "packets", c.exchange(in...), want)
	})
}

func TestWritesWhilePacketsFlow(t *testing.T) {
	eachLoaded(t, func(t *testing.T, c *client) {
		const last = 200
		c.writeSTF(insert, "by_value key:1 set(result:0)")
		written := make(chan error, 1)
		go func() {
			defer close(written)
			for i := 1; i <= last; i++ {
				if err := c.write(modify, entry("by_value", exact(`\1`), set(fmt.Sprintf(`\x%02x`, i)))); err != nil {
					written <- err
					return
				}
			}
		}()
		burst := slices.Repeat([]dataplane.Packet{probe(byValue, 1)}, 100)
		for seen := byte(0); seen < last && len(written) == 0; {
			out := c.exchange(burst...)
			wantEqual(t, "packets", len(out), len(burst))
			for _, p := range out {
				if result := p.Data[3]; result < seen || result > last {
					t.Fatalf("result %d after %d", result, seen)
				}
				seen = p.Data[3]
			}
		}
		must.Do(t, <-written)
	})
}
