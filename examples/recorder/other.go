//go:build linux

package main

import (
	"fmt"
	"strings"
)

// Each function here plans one job of the class "other".

// documents is how many files the web, FTP, TFTP and rsync servers hold.
const documents = 40

func documentName(i int) string { return fmt.Sprintf("%s%d.json", vocabulary[i], i) }

func (r *run) someDocument() string { return documentName(r.IntN(documents)) }

func (r *run) url(scheme string, port int, path string) string {
	return fmt.Sprintf("%s://%s/%s", scheme, r.authority(port), path)
}

// typing gives a job n lines of input, a moment apart.
func (r *run) typing(j job, n int, line func() string) job {
	pause := r.pace(n)
	j.input = several(n, func() chunk { return chunk{pause, line() + "\n"} })
	return j
}

func curl() job { return command("curl", "--silent", "--show-error", "--globoff", "--insecure") }

// browse adds headers and requests, from a device's bare GET to a browser's
// cookies.
func (r *run) browse(j job, scheme string, port int) job {
	j = j.when(r.chance(0.5), "--user-agent", r.hex(r.size(4, 130))).
		when(r.chance(0.4), "--cookie", "session="+r.hex(r.size(16, 900))).
		when(r.chance(0.3), "--compressed")
	if r.chance(0.3) {
		return j.with("--data-binary", r.payloads(900, 6000)(), r.url(scheme, port, "api/"+r.path("/", 3)))
	}
	for range r.size(1, 5) {
		j = j.with(r.url(scheme, port, pick(r.dice, r.someDocument(), r.someDocument(), "api/"+r.word(), r.word())))
	}
	return j
}

func httpRequest(r *run) job {
	return r.browse(curl().when(r.chance(0.1), "--http1.0"), "http", pick(r.dice, 80, 80, 8080))
}

func httpsRequest(r *run) job {
	j := curl().with(pick(r.dice, "--http1.1", "--http2"), "--tls-max", pick(r.dice, "1.2", "1.3")).
		when(r.chance(0.2), "--no-alpn")
	return r.browse(j, "https", pick(r.dice, 443, 8443))
}

func wget(r *run) job {
	site := pick(r.dice, r.url("http", 80, ""), r.url("https", 443, ""), r.url("https", 8443, ""))
	return command("wget", "--no-verbose", "--no-check-certificate", "-O", "-", site+r.someDocument())
}

func quic(r *run) job {
	return command("gtlsclient", "-q", "--exit-on-all-streams-close", "--timeout=3s", "-n", r.size(1, 4), r.server(),
		4433, r.url("https", 4433, r.someDocument()))
}

func webSocket(r *run) job {
	return r.typing(command(python, "other_clients.py", "websocket", r.server()), r.size(1, 20), r.payloads(600, 4000))
}

// unansweredSYN is an attempt on a closed port, which has no protocol at all.
func unansweredSYN(r *run) job {
	j := curl().with(r.url("http", 81, ""))
	j.refused = true
	return j
}

// domain is a name that files/dnsmasq.conf answers briefly, at length or not at all.
func (r *run) domain() string {
	return pick(r.dice, "example.com", "www.example.com", "mail.example.org", "example.org", "cdn.example.net",
		r.word()+".example.com", r.path(".", 4)+".example.com", r.path(".", 3)+".example.net", r.word()+".test",
		r.word()+".invalid")
}

func dig(r *run) job {
	return command("dig", "@"+r.server(), pick(r.dice, "+noedns", "+noedns", "+nocookie", "+dnssec")).
		when(r.chance(0.1), "+tcp").
		with(r.domain(), pick(r.dice, "A", "A", "A", "AAAA", "AAAA", "MX", "TXT", "SRV", "HTTPS"))
}

// nslookup sends A and AAAA from one socket, as most stub resolvers do.
func nslookup(r *run) job {
	j := command("busybox", "nslookup").when(r.chance(0.5), "-type=a").with(r.domain(), r.server())
	j.refused = true // by NXDOMAIN, for some names
	return j
}

func ntp(r *run) job {
	// -Q measures without setting the clock; a fixed port keeps samples in one flow.
	j := command("chronyd", "-Q", "-u", "root", "-t", 9, "pidfile chrony-"+r.hex(8)+".pid", "cmdport 0",
		fmt.Sprint("acquisitionport ", r.between(20000, 30000)),
		fmt.Sprintf("server %s iburst maxsamples %d", r.server(), r.size(1, 4)))
	j.lifetime = 8
	return j
}

func snmp(r *run) job {
	agent := map[bool]string{false: "udp:", true: "udp6:"}[r.link.ipv6] + r.authority(161)
	tool := pick(r.dice, "snmpget", "snmpget", "snmpgetnext", "snmpwalk", "snmpbulkwalk")
	j := command(tool, "-m", "")
	switch version := pick(r.dice, "1", "2c", "2c", "3"); {
	case version == "3":
		j = j.with("-v3", "-u", "monitor", "-l", "authPriv", "-a", "SHA", "-A", "example-auth", "-x", "AES", "-X",
			"example-priv")
	case tool == "snmpbulkwalk":
		j = j.with("-v2c", "-c", "public")
	default:
		j = j.with("-v", version, "-c", "public")
	}
	if strings.HasSuffix(tool, "walk") {
		return j.with(agent, pick(r.dice, "1.3.6.1.2.1.1.9.1.3", "1.3.6.1.2.1.7", "1.3.6.1.2.1.2.2.1.2"))
	}
	j = j.with(agent)
	for range r.size(1, 6) {
		j = j.with(fmt.Sprintf("1.3.6.1.2.1.1.%d.0", r.between(2, 6)))
	}
	return j
}

func syslog(r *run) job {
	j := command("logger", "--server", r.server(), "--tag", r.word(), pick(r.dice, "--rfc3164", "--rfc5424"))
	j = pick(r.dice, j.with("--udp"), j.with("--udp"), j.with("--tcp", "--port", 601))
	return r.typing(j, r.size(1, 15), func() string { return r.document(r.size(30, 300)) })
}

func tftp(r *run) job {
	return curl().with("--tftp-blksize", pick(r.dice, 512, 1024), r.url("tftp", 69, r.someDocument())).
		when(r.chance(0.5), "--tftp-no-options")
}

func ssh(r *run) job {
	j := command("ssh", "-F", "none", "-i", "host_ed25519", "-o", "BatchMode=yes", "-o", "StrictHostKeyChecking=no",
		"-o", "UserKnownHostsFile=known_hosts",
		"-c", pick(r.dice, "chacha20-poly1305@openssh.com", "aes128-ctr", "aes256-gcm@openssh.com"),
		"-o", "KexAlgorithms="+pick(r.dice, "curve25519-sha256", "ecdh-sha2-nistp256", "diffie-hellman-group14-sha256",
			"+curve25519-sha256"),
		"-o", "HostKeyAlgorithms="+pick(r.dice, "ssh-ed25519", "rsa-sha2-256", "+ssh-ed25519"), r.server())
	if r.chance(0.5) {
		return r.typing(j, r.size(3, 25), r.word) // short lines, echoed like keys
	}
	return r.typing(j, r.size(1, 5), r.payloads(1000, 9000))
}

func ftp(r *run) job {
	return curl().when(r.chance(0.3), "--ftp-port", "-").
		with(r.url("ftp", 21, pick(r.dice, "", r.someDocument(), r.someDocument())))
}

func smtp(r *run) job {
	j := curl().with("--mail-from", r.identifier()+"@example.com", "--upload-file", "www/"+r.someDocument(),
		r.url("smtp", 25, r.word()))
	for range r.size(1, 3) {
		j = j.with("--mail-rcpt", r.word()+"@example.org")
	}
	return j
}

func rsync(r *run) job {
	return command("rsync", r.url("rsync", 873, "www/"+r.someDocument())).when(r.chance(0.7), "copy-"+r.hex(8))
}

func psql(r *run) job {
	return r.typing(command("psql", "-h", r.server(), "-U", "postgres"), r.size(1, 15), func() string {
		return r.statement("(SELECT name, setting, short_desc FROM pg_settings) AS settings")
	})
}

func redis(r *run) job {
	key, value := r.path(":", 3), r.payloads(800, 5000)
	j := command("redis-cli", "-h", r.server(), "-r", r.size(1, 15), "-i", 0.2).when(r.chance(0.4), "-n", 1).
		when(r.chance(0.3), "-3")
	return pick(r.dice, j.with("PING"), j.with("GET", key), j.with("INCR", "hits:"+key), j.with("SET", key, value()),
		j.with("ECHO", value()), j.with("INFO", "clients"))
}

func memcached(r *run) job {
	key, value := r.path(":", 3), r.payloads(800, 5000)
	return r.converse(11211, "", func() string {
		v := value()
		return pick(r.dice, "get "+key, "get "+key, fmt.Sprintf("set %s 0 60 %d\r\n%s", key, len(v), v), "version",
			"stats")
	})
}

func sip(r *run) job {
	return command("sipp", "-sn", "uac", "-nostdin", "-i", r.address(2).Addr(), "-p", r.between(10000, 19999), "-mp",
		2*r.between(10000, 14000),
		"-s", r.identifier(), "-m", r.size(1, 4), "-d", r.size(50, 2000), r.authority(5060))
}

func stun(r *run) job {
	return command("turnutils_stunclient", "-L", r.address(2).Addr(), r.server())
}

func modbus(r *run) job {
	poll := fmt.Sprint(pick(r.dice, "read_coils", "read_holding_registers", "read_input_registers"), " ", r.IntN(100),
		" ", r.size(1, 100))
	return r.typing(command(python, "other_clients.py", "modbus", r.server()), r.size(2, 25), func() string {
		return pick(r.dice, poll, poll, poll, fmt.Sprint("write_register ", r.IntN(100), " ", r.IntN(1000)))
	})
}

// turn relays media-sized messages between two allocations, over UDP, TCP or DTLS.
func turn(r *run) job {
	j := command("turnutils_uclient", "-y", "-c", "-u", "caller", "-w", "example", "-n", r.size(2, 20), "-l",
		r.size(100, 1000), "-z", 40).
		when(r.link.ipv6, "-x").when(r.chance(0.3), "-s")
	j = pick(r.dice, j, j, j.with("-t"), j.with("-S")).with(r.server())
	j.lifetime = 8
	return j
}

func unansweredQuery(r *run) job {
	j := command("dig", "@"+r.server(), "+timeout=1", "+tries=1", pick(r.dice, "+noedns", "+edns"), r.domain())
	j.refused = true
	return j
}

func ldap(r *run) job {
	return command("ldapsearch", "-x", "-H", r.url("ldap", 389, ""), "-b", "dc=example,dc=com").
		when(r.chance(0.6), "-D", "cn=admin,dc=example,dc=com", "-w", "example").
		with(pick(r.dice, "(objectClass=*)", "(cn=printer)", "(uid="+r.identifier()+")")).when(r.chance(0.5), "cn")
}

func mysql(r *run) job {
	return r.typing(command("mariadb", "--no-defaults", "-h", r.server(), "-u", r.word()), r.size(1, 15),
		func() string { return r.statement("information_schema.collations") })
}

func radius(r *run) job {
	j := command("radclient", "-c", r.size(1, 4)).when(r.link.ipv6, "-6").with(r.authority(1812), "auth", "example")
	j.input = []chunk{{text: fmt.Sprintf("User-Name=%s,User-Password=%s,NAS-Identifier=%s,Message-Authenticator=0x00\n",
		r.identifier(), r.hex(r.size(6, 40)), r.path("-", 6))}}
	return j
}

// converse sends a greeting and then lines to the server of a text protocol.
func (r *run) converse(port int, greeting string, line func() string) job {
	j := r.typing(command("socat", "-", "TCP:"+r.authority(port)), r.size(1, 20),
		func() string { return line() + "\r" })
	j.input = append([]chunk{{0.2, greeting}}, j.input...)
	return j
}

func nats(r *run) job {
	subject, payload := r.path(".", 4), r.payloads(400, 3000)
	greeting := fmt.Sprintf("CONNECT {\"verbose\":%t,\"name\":%q}\r\nSUB %s 1\r\n", r.chance(0.3), r.identifier(),
		pick(r.dice, subject, "commands"))
	return r.converse(4222, greeting, func() string {
		p := payload()
		publish := fmt.Sprintf("PUB %s %d\r\n%s", subject, len(p), p)
		return pick(r.dice, publish, publish, publish, "PING")
	})
}

func irc(r *run) job {
	greeting := fmt.Sprintf("NICK n%s\r\nUSER %s 0 * :%s\r\nJOIN #ops\r\n", r.hex(6), r.word(), r.identifier())
	j := r.converse(6667, greeting, func() string {
		return pick(r.dice, "PING irc.example.net",
			"PRIVMSG #ops :"+r.path(" ", 20))
	})
	j.input = append(j.input, chunk{2, "QUIT\r\n"})
	return j
}

func telnet(r *run) job {
	j := r.typing(command("telnet", r.server()), r.size(2, 25),
		func() string { return pick(r.dice, "", r.word(), r.path(" ", 5)) })
	j.input = append([]chunk{{pause: 1}}, j.input...) // options are negotiated first
	return j
}

// statement is SQL that PostgreSQL and MariaDB both accept.
func (r *run) statement(table string) string {
	return pick(r.dice, "SELECT 1;", "BEGIN;", "COMMIT;", "SELECT now();",
		fmt.Sprintf("SELECT * FROM %s LIMIT %d;", table, r.size(1, 40)),
		fmt.Sprintf("SELECT length('%s');", r.document(r.size(10, 600))))
}
