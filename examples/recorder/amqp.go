//go:build linux

package main

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
)

const amqpPort = 5672

// An amqpSession connects, declares a queue and binds it to an exchange,
// consumes, publishes, polls, lingers and leaves. Each step is optional.
type amqpSession struct {
	Delay seconds
	amqpAccount
	Name       string // of the connection, if it has one
	Heartbeat  int
	Exchange   string // a topic exchange
	Declare    bool   // the exchange is not one of the broker's own
	RoutingKey string
	Queue      string // none if empty
	Consume    bool
	Prefetch   int
	AutoAck    bool
	Confirm    bool
	Publish    []amqpMessage
	Polls      int // of the queue, with basic.get
	Linger     seconds
	Vanish     bool // instead of closing
}

type amqpAccount struct{ User, Password, VHost string }

// amqpAccounts are those of files/rabbitmq.json.
var amqpAccounts = []amqpAccount{
	{"guest", "guest", "/"},
	{"guest", "guest", "/"},
	{"app", "example-password", "prod"},
	{"telemetry-ingest-service", "an-example-of-a-long-generated-password", "factory-floor-telemetry"},
}

type amqpMessage struct {
	Pause         seconds
	Body          string
	ContentType   string
	CorrelationID string
	Persistent    bool
	Headers       map[string]string
}

// amqpSessions plans the usual roles of a client.
func amqpSessions(r *run) []amqpSession {
	var sessions []amqpSession
	for len(sessions) < 20 {
		s := newAMQPSession(r.dice)
		queue := r.path(".", 3) + "." + r.identifier()
		switch role := r.Float64(); {
		case role < 0.15: // hands over one task
			s.Publish = amqpMessages(r.dice, 1)
			s.Queue = pick(r.dice, "", queue)
		case role < 0.35: // streams events
			s.Publish = amqpMessages(r.dice, r.size(4, 40))
		case role < 0.5: // sends and receives, as in RPC
			s.Queue, s.Consume, s.Linger = queue, true, r.pause(0.3, 3)
			s.Publish = amqpMessages(r.dice, r.size(1, 15))
		case role < 0.8: // works for another client
			source := newAMQPSession(r.dice)
			source.amqpAccount, source.Delay = s.amqpAccount, s.Delay+1
			source.Exchange, source.Declare, source.RoutingKey = s.Exchange, s.Declare, s.RoutingKey
			source.Publish = amqpMessages(r.dice, r.size(2, 30))
			sessions = append(sessions, source)
			s.Queue, s.Consume, s.Linger = queue, true, r.pause(5, 9)
		case role < 0.87: // polls
			s.Queue, s.Polls = queue, r.size(2, 12)
			s.Publish = amqpMessages(r.dice, r.size(1, 4))
		default: // idles, with only heartbeats to send
			s.Queue, s.Consume, s.Heartbeat, s.Linger = queue, true, 2, r.pause(6, 14)
		}
		sessions = append(sessions, s)
	}
	return sessions
}

func newAMQPSession(d dice) amqpSession {
	s := amqpSession{
		Delay:       d.pause(0, 3),
		amqpAccount: pick(d, amqpAccounts...),
		Name:        pick(d, "", "", d.identifier()),
		Heartbeat:   pick(d, 0, 4, 10, 60, 60),
		Exchange:    "amq.topic",
		Declare:     d.chance(0.6),
		RoutingKey:  d.path(".", 4) + d.hex(2),
		Prefetch:    pick(d, 0, 1, 10),
		AutoAck:     d.chance(0.35),
		Confirm:     d.chance(0.3),
		Vanish:      d.chance(0.25),
	}
	if s.Declare {
		s.Exchange = d.path("_", 2)
	}
	return s
}

// amqpMessages range from bare bodies to the long headers of task queues.
func amqpMessages(d dice, n int) []amqpMessage {
	like := amqpMessage{
		Pause:       d.pace(n),
		ContentType: pick(d, "", "text/plain", "application/json", "application/json", "application/octet-stream"),
		Persistent:  d.chance(0.5),
		Headers:     map[string]string{},
	}
	for range pick(d, 0, 0, 0, 1, 2, 4, 14) {
		like.Headers[d.word()] = d.identifier()
	}
	body, correlated := d.payloads(1400, 9000), d.chance(0.3)
	return several(n, func() amqpMessage {
		m := like
		m.Body = body()
		if correlated {
			m.CorrelationID = d.uuid()
		}
		return m
	})
}

// amqpTools plays sessions with the tools of rabbitmq-c, which do one thing each.
func amqpTools(r *run) (jobs []job) {
	for _, s := range amqpSessions(r) {
		var j job
		switch {
		case s.Polls > 0:
			j = command("amqp-declare-queue", "-q", s.Queue)
		case len(s.Publish) > 0:
			j = amqpPublish(s)
		default:
			j = command("amqp-consume", "-q", s.Queue, "-x", "-e", "amq.topic", "-r", s.RoutingKey).
				when(s.AutoAck, "-A").when(s.Prefetch > 0, "-p", s.Prefetch)
			j.lifetime = s.Linger
		}
		broker := fmt.Sprintf("amqp://%s:%s@%s/%s", s.User, s.Password, r.authority(amqpPort), url.PathEscape(s.VHost))
		j = j.with("--url", broker, "--heartbeat", s.Heartbeat).when(j.lifetime > 0, "cat")
		j.delay = s.Delay
		jobs = append(jobs, j)
	}
	return jobs
}

func amqpPublish(s amqpSession) job {
	like := s.Publish[0]
	j := command("amqp-publish", "-l", "-e", "amq.topic", "-r", s.RoutingKey).
		when(like.Persistent, "-p").when(like.ContentType != "", "-C", like.ContentType)
	for _, name := range slices.Sorted(maps.Keys(like.Headers)) {
		j = j.with("-H", name+": "+like.Headers[name])
	}
	for _, m := range s.Publish {
		j.input = append(j.input, chunk{m.Pause, m.Body + "\n"})
	}
	return j
}
