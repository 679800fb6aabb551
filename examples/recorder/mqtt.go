//go:build linux

package main

const (
	mqttPort       = 1883
	mqttClosedPort = 1884 // this listener refuses every CONNECT
)

// An mqttSession connects, subscribes, publishes, lingers and leaves.
type mqttSession struct {
	Delay     seconds
	Port      int
	Version   int // protocol level: 3 is MQTT 3.1, 4 is 3.1.1
	ClientID  string
	Username  string
	Password  string
	KeepAlive int
	Clean     bool
	NoDelay   bool // TCP_NODELAY, where the library allows a choice
	Eager     bool // it sends before CONNACK, where the library allows that
	Will      *mqttMessage
	Subscribe []string
	QoS       int // of the subscriptions
	Publish   []mqttMessage
	Linger    seconds
	Leave     string // "disconnect", "unsubscribe" first, or "vanish"
}

type mqttMessage struct {
	Pause   seconds
	Topic   string
	Payload string
	QoS     int
	Retain  bool
}

// mqttSessions plans the usual roles of a client, in the given protocol levels.
func mqttSessions(versions ...int) func(*run) []mqttSession {
	return func(r *run) []mqttSession {
		var sessions []mqttSession
		for len(sessions) < 30 {
			s := newMQTTSession(r.dice, versions)
			topics := mqttTopics(r.dice)
			switch role := r.Float64(); {
			case role < 0.22: // wakes, reports and sleeps
				s.Publish = mqttMessages(r.dice, topics, r.size(1, 2))
			case role < 0.37: // streams telemetry
				s.Publish = mqttMessages(r.dice, topics, r.size(3, 40))
			case role < 0.57: // reports, and listens for commands or to itself
				s.Subscribe = pick(r.dice, topics, mqttTopics(r.dice))
				s.Publish = mqttMessages(r.dice, topics, r.size(1, 25))
				s.Linger = r.pause(0, 7)
			case role < 0.82: // follows another client
				source := newMQTTSession(r.dice, versions)
				source.Delay = s.Delay + 0.7
				source.Publish = mqttMessages(r.dice, topics, r.size(1, 30))
				sessions = append(sessions, source)
				s.Subscribe, s.Linger = topics, r.pause(4, 9)
			case role < 0.93: // idles, with only pings to send
				s.Subscribe, s.KeepAlive, s.Linger = topics, pick(r.dice, 1, 2, 5), r.pause(6, 14)
			case role < 0.96: // monitors the broker
				s.Subscribe, s.Linger = []string{pick(r.dice, "$SYS/broker/clients/#", "$SYS/broker/load/bytes/#")}, 3
			default:
				s.Port, s.Publish = mqttClosedPort, mqttMessages(r.dice, topics, 1)
			}
			sessions = append(sessions, s)
		}
		return sessions
	}
}

func newMQTTSession(d dice, versions []int) mqttSession {
	s := mqttSession{
		Delay:     d.pause(0, 3),
		Port:      mqttPort,
		Version:   pick(d, versions...),
		ClientID:  d.identifier(),
		KeepAlive: pick(d, 2, 5, 5, 30, 60, 60),
		Clean:     d.chance(0.8),
		NoDelay:   d.chance(0.5),
		Eager:     d.chance(0.2),
		QoS:       pick(d, 0, 0, 1, 1, 2),
		Leave:     pick(d, "disconnect", "disconnect", "unsubscribe", "vanish"),
	}
	if s.Version == 3 {
		s.ClientID = s.ClientID[:min(len(s.ClientID), 23)]
	} else if s.Clean && d.chance(0.15) {
		s.ClientID = "" // the broker assigns one
	}
	switch login := d.Float64(); {
	case login < 0.35:
		s.Username, s.Password = d.word(), d.hex(d.size(4, 32))
	case login < 0.55: // cloud services take a signed token
		s.Username, s.Password = d.path("/", 6), d.hex(d.size(32, 700))
	}
	if d.chance(0.25) {
		s.Will = &mqttMessage{Topic: d.path("/", 5), Payload: pick(d, "offline", "0", d.document(d.size(10, 120))),
			QoS: d.IntN(2)}
	}
	return s
}

func mqttTopics(d dice) []string {
	device := d.path("/", 4) + d.hex(d.IntN(4))
	if d.chance(0.3) {
		return []string{device}
	}
	return several(d.size(1, 5), func() string { return device + "/" + d.path("/", 2) })
}

func mqttMessages(d dice, topics []string, n int) []mqttMessage {
	payload, pause := d.payloads(500, 6000), d.pace(n)
	qos, retain := pick(d, 0, 0, 0, 1, 1, 2), d.chance(0.15)
	return several(n, func() mqttMessage {
		return mqttMessage{Pause: pause, Topic: pick(d, topics...), Payload: payload(), QoS: qos, Retain: retain}
	})
}

// tool starts the command line of a publisher or a subscriber. Mosquitto's
// tools and Paho's share these flags, and do one thing each.
func (s mqttSession) tool(publisher, subscriber, host string) job {
	var j job
	if len(s.Publish) > 0 {
		first := s.Publish[0]
		j = command(publisher, "-t", first.Topic, "-q", first.QoS).when(first.Retain, "-r")
	} else {
		j = command(subscriber, "-t", s.Subscribe[0], "-q", s.QoS)
		j.lifetime = s.Linger + 1
	}
	j = j.with("-h", host, "-p", s.Port, "-V", map[int]string{3: "31", 4: "311", 5: "5"}[s.Version]).
		when(s.ClientID != "", "-i", s.ClientID).when(s.Username != "", "-u", s.Username, "-P", s.Password)
	if s.Will != nil {
		j = j.with("--will-topic", s.Will.Topic, "--will-payload", s.Will.Payload)
	}
	j.delay, j.refused = s.Delay, s.Port == mqttClosedPort
	return j
}

// publishing gives a tool its one message, or its lines and the flags that
// make it read them.
func (s mqttSession) publishing(j job, lineFlags ...any) job {
	if len(s.Publish) == 1 {
		return j.with("-m", s.Publish[0].Payload)
	}
	for _, m := range s.Publish {
		j.input = append(j.input, chunk{m.Pause, m.Payload + "\n"})
	}
	return j.with(lineFlags...)
}

func mosquittoClients(sessions func(*run) []mqttSession) func(*run) []job {
	return func(r *run) (jobs []job) {
		for _, s := range sessions(r) {
			j := s.tool("mosquitto_pub", "mosquitto_sub", r.server()).
				with("-k", max(s.KeepAlive, 5)).when(s.NoDelay, "--nodelay").when(!s.Clean, "-c")
			if len(s.Publish) > 0 {
				j = s.publishing(j, "-l").
					when(s.Version == 5 && r.chance(0.5), "-D", "publish", "user-property", r.word(), r.identifier())
			} else {
				for _, topic := range s.Subscribe[1:] {
					j = j.with("-t", topic)
				}
			}
			jobs = append(jobs, j)
		}
		return jobs
	}
}

func pahoC(sessions func(*run) []mqttSession) func(*run) []job {
	return func(r *run) (jobs []job) {
		for _, s := range sessions(r) {
			j := s.tool("paho_c_pub", "paho_c_sub", r.server()).
				with("-k", s.KeepAlive, "-c", "tcp://"+r.authority(s.Port)).
				when(s.ClientID == "", "-i", r.hex(4)) // its default would be shared
			if len(s.Publish) > 0 {
				j = s.publishing(j, "--maxdatalen", 8000)
				j.input = append(j.input, chunk{pause: 2}) // at the end of input it would spin
				j.lifetime = 1.5 + s.Publish[0].Pause*seconds(len(s.Publish))
			}
			jobs = append(jobs, j)
		}
		return jobs
	}
}
