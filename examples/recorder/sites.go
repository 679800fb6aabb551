//go:build linux

package main

// A site is a host of servers, started once, and the clients that visit it.
type site struct {
	class, name string
	setup       []string // commands that finish before the servers start
	servers     []server
	populate    func(resources []coapResource) []job // run over loopback, unrecorded
	clients     []client
}

// A server is ready once it listens on its port. Its command is split at
// spaces and runs in a scratch copy of files/, which {dir} names;
// {empty} is an empty argument and {space} a space within one.
type server struct {
	port    int
	command string
}

// A client is recorded in so many runs, each with a link and a plan of its own.
type client struct {
	name string
	runs int
	plan func(*run) []job
}

const (
	// Debian's modules are installed for Debian's interpreter.
	python    = "/usr/bin/python3"
	rabbitMQ  = "/usr/lib/rabbitmq/bin/rabbitmq-server"
	rabbitEnv = "env RABBITMQ_NODENAME=rabbit@localhost RABBITMQ_MNESIA_BASE={dir}/db RABBITMQ_LOG_BASE={dir}/log " +
		"RABBITMQ_ENABLED_PLUGINS_FILE={dir}/rabbitmq.plugins RABBITMQ_CONFIG_FILE={dir}/"
	asPostgres = "setpriv --reuid=postgres --regid=postgres --clear-groups /usr/lib/postgresql/15/bin/"
	newCert    = "openssl req -x509 -nodes -subj /CN=device.example.com -newkey "
)

// sites is everything that is recorded.
var sites = []site{
	{
		class: "mqtt", name: "mosquitto",
		servers: []server{{mqttPort, "mosquitto -c mosquitto.conf"}},
		clients: []client{
			{"mosquitto-clients", 4, mosquittoClients(mqttSessions(3, 4, 4, 5))},
			{"paho-c", 2, pahoC(mqttSessions(3, 4, 5))},
			{"paho-python", 4, scripted(mqttSessions(3, 4, 4, 5), python, "mqtt_paho.py")},
			{"mqttjs", 3, scripted(mqttSessions(3, 4, 4, 5), "node", "mqtt_mqttjs.js")},
		},
	},
	{
		class: "mqtt", name: "aedes",
		servers: []server{{mqttPort, "node mqtt_aedes.js"}},
		clients: []client{
			{"mosquitto-clients", 2, mosquittoClients(mqttSessions(3, 4, 4))},
			{"paho-python", 3, scripted(mqttSessions(3, 4, 4), python, "mqtt_paho.py")},
			{"mqttjs", 2, scripted(mqttSessions(3, 4, 4), "node", "mqtt_mqttjs.js")},
		},
	},
	{
		class: "coap", name: "libcoap",
		servers:  []server{{coapPort, "coap-server-notls -d 1000"}},
		populate: putResources,
		clients: []client{
			{"libcoap", 4, libcoap("coap")},
			{"libcoap-tcp", 2, libcoap("coap+tcp")},
			{"node-coap", 3, scripted(coapSessions, "node", "coap_node.js")},
			{"node-coap-client", 2, scripted(coapSessions, "node", "coap_client.js")},
		},
	},
	{
		class: "coap", name: "node-coap",
		servers: []server{{coapPort, "node coap_server.js"}},
		clients: []client{
			{"libcoap", 4, libcoap("coap")},
			{"node-coap", 3, scripted(coapSessions, "node", "coap_node.js")},
			{"node-coap-client", 2, scripted(coapSessions, "node", "coap_client.js")},
		},
	},
	{
		class: "amqp", name: "rabbitmq",
		servers: []server{{amqpPort, rabbitEnv + "rabbitmq.conf " + rabbitMQ}},
		clients: amqpClients,
	},
	{
		class: "amqp", name: "rabbitmq-tuned",
		servers: []server{{amqpPort, rabbitEnv + "rabbitmq-tuned.conf " + rabbitMQ}},
		clients: amqpClients,
	},
	{
		class: "amqp", name: "rabbitmq-terse",
		servers: []server{{amqpPort, rabbitEnv + "rabbitmq-terse.config " + rabbitMQ}},
		clients: amqpClients,
	},
	{
		class: "other", name: "web",
		setup: []string{
			newCert + "rsa:2048 -keyout rsa.key -out rsa.crt",
			newCert + "ec -pkeyopt ec_paramgen_curve:P-256 -keyout ec.key -out ec.crt",
		},
		servers: []server{
			{80, "nginx -p {dir} -e stderr -c nginx.conf"},
			{8080, "busybox httpd -f -p 8080 -h www"},
			{4433, "gtlsserver -q -d www :: 4433 ec.key ec.crt"},
			{8765, python + " other_servers.py websocket"},
		},
		clients: []client{{"mix", 6, mix(40, httpRequest, httpRequest, httpsRequest, httpsRequest, httpsRequest, wget,
			quic, webSocket, unansweredSYN)}},
	},
	{
		class: "other", name: "infrastructure",
		servers: []server{
			{53, "dnsmasq --keep-in-foreground --conf-file=dnsmasq.conf"},
			{123, "chronyd -d -x -u root -f chrony.conf"}, // -x: leave the clock alone
			{161, "snmpd -f -C -c snmpd.conf --persistentDir={dir}/snmp udp:161,udp6:161"},
			{514, "socat -u UDP6-RECV:514 STDOUT"},
			{601, "socat -u TCP6-LISTEN:601,fork STDOUT"},
			{69, "in.tftpd --foreground --secure www"},
		},
		clients: []client{{"mix", 6, mix(60, dig, dig, dig, nslookup, nslookup, ntp, snmp, snmp, syslog, tftp)}},
	},
	{
		class: "other", name: "remote",
		setup: []string{
			"mkdir -p /run/sshd",
			"ssh-keygen -q -N {empty} -t ed25519 -f host_ed25519",
			"ssh-keygen -q -N {empty} -t rsa -b 2048 -f host_rsa",
		},
		servers: []server{
			{22, "/usr/sbin/sshd -D -f sshd.conf -h {dir}/host_ed25519 -h {dir}/host_rsa " +
				"-o AuthorizedKeysFile={dir}/host_ed25519.pub"},
			{21, python + " -m pyftpdlib -i :: -p 21 -d www"},
			{25, python + " other_servers.py smtp"},
			{873, "rsync --daemon --no-detach --config=rsyncd.conf"},
		},
		clients: []client{{"mix", 4, mix(22, ssh, ssh, ftp, smtp, rsync)}},
	},
	{
		class: "other", name: "database",
		setup: []string{
			"install -d -o postgres pg",
			asPostgres + "initdb --no-sync -D pg --auth=trust",
		},
		servers: []server{
			{5432, asPostgres + "postgres -D pg -h * -k {dir}/pg -c hba_file={dir}/pg_hba.conf"},
			{6379, "redis-server --protected-mode no --save {empty}"},
			{11211, "memcached -u nobody"},
		},
		clients: []client{{"mix", 4, mix(24, psql, redis, memcached)}},
	},
	{
		class: "other", name: "realtime",
		setup: []string{newCert + "rsa:2048 -keyout rsa.key -out rsa.crt"},
		servers: []server{
			{5060, "sipp -sn uas -nostdin -i :: -p 5060"},
			{3478, "turnserver -c {dir}/turnserver.conf"},
			{502, python + " other_servers.py modbus"},
		},
		clients: []client{{"mix", 4, mix(24, sip, stun, turn, modbus, modbus, unansweredQuery)}},
	},
	{
		class: "other", name: "office",
		setup: []string{
			"mkdir ldap mysql",
			"/usr/sbin/slapadd -f slapd.conf -l devices.ldif",
		},
		servers: []server{
			{389, "slapd -d 0 -f slapd.conf -h ldap:///"},
			{3306, "mariadbd --no-defaults --user=root --datadir={dir}/mysql --socket={dir}/mysql/socket " +
				"--skip-grant-tables --skip-name-resolve --innodb-log-file-size=4M"},
			{1812, "freeradius -f -d {dir} -l stdout"},
			{4222, "nats-server"},
			{6667, "ngircd --nodaemon --config {dir}/ngircd.conf"},
			{23, "socat TCP6-LISTEN:23,fork EXEC:/usr/sbin/telnetd{space}-E{space}/bin/cat,nofork"},
		},
		clients: []client{{"mix", 4, mix(36, ldap, mysql, radius, nats, irc, telnet)}},
	},
	{
		class: "other", name: "lan",
		servers: []server{
			{53, "dnsmasq --keep-in-foreground --conf-file=zone.conf"},
			{5201, "iperf3 --server"},
		},
		clients: []client{{"mix", 12, mix(48,
			lookup, lookup, lookup, lookup, lookup, lookup, lookup, lookup,
			multicastQuery, multicastQuery, announce, search, netbios, traceroute, stream, healthCheck,
		)}},
	},
}

var amqpClients = []client{
	{"pika", 2, scripted(amqpSessions, python, "amqp_pika.py")},
	{"py-amqp", 2, scripted(amqpSessions, python, "amqp_pyamqp.py")},
	{"amqplib", 1, scripted(amqpSessions, "node", "amqp_amqplib.js")},
	{"bunny", 1, scripted(amqpSessions, "ruby", "amqp_bunny.rb")},
	{"amqp-tools", 1, amqpTools},
	{"rhea", 1, scripted(amqpSessions, "node", "amqp_rhea.js")},
}
