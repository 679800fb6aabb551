# Daemons that run at both ends of a link, as client and as server.

# bird_base HOST PROTOCOL... configures BIRD with some routes of its own.
bird_base() {
	put "bird$1.conf" "router id 10.0.0.$1;" 'protocol device {}' 'protocol static { ipv4;' "$(
		for i in $(seq $((RANDOM % 20 + 1))); do echo "route 198.18.$((RANDOM % 256)).$((i * 8))/29 blackhole;"; done
	)" '}' "${@:2}"
}

# bird_conf HOST AS NEIGHBOUR gives each route an update of its own.
bird_conf() {
	bird_base "$1" "protocol bgp { local as $2; $3; connect delay time 1; keepalive time 1;" \
		'ipv4 { import all; export filter { bgp_med = net.len + '$RANDOM'; accept; }; }; }'
}

# bird_rip HOST [VERSION [OPTIONS]]
bird_rip() {
	bird_base "$1" 'protocol rip { ipv4 { export all; };' "interface \"eth0\" { version ${2:-2}; update time 1; $3 }; }"
}

# charon SETTING... starts strongSwan with one connection, named vpn.
charon() {
	put "swan$N.conf" 'charon {' 'install_routes = no' 'block_threshold = 1000' 'plugins {' \
		'include /etc/strongswan.d/charon/*.conf' '}' 'load_modular = yes' '}'
	put "vpn$N.conf" 'connections { vpn {' 'proposals = aes128-aes256-sha1-sha256-sha384-modp1024-modp2048-ecp384-x25519' \
		"$@" 'local {' 'auth = psk' '}' 'remote {' 'auth = psk' '}' 'children { net {' '} }' '} }' \
		'secrets { ike {' 'secret = example' '} }'
	STRONGSWAN_CONF=swan$N.conf /usr/lib/ipsec/charon &
	await_file /run/charon.vici
	swanctl --load-all --file "$PWD/vpn$N.conf"
}

# wireguard HOST brings up one end of a tunnel.
wireguard() {
	[[ -f wg1.key ]] || { wg genkey >wg1.key && wg genkey >wg2.key; }
	wireguard-go wg0 && wg set wg0 private-key "wg$1.key"
	ip address add "192.0.2.$1/24" dev wg0 && ip link set wg0 up
}

# kerberos_conf FILE UDPLIMIT [TRANSPORT/]
kerberos_conf() {
	put "$1" '[libdefaults]' 'default_realm = EXAMPLE.COM' "udp_preference_limit = $2" 'rdns = false' \
		'dns_lookup_kdc = false' '[realms]' 'EXAMPLE.COM = {' "kdc = $3$H4" '}'
}

# nmbd_client NAME WORKGROUP SECONDS registers names, announces itself and stands for election.
nmbd_client() {
	private /run /var/lib/samba /var/cache/samba
	put "nmbd$N.conf" '[global]' "netbios name = $1" "workgroup = $2" 'preferred master = yes' "remote announce = $H4"
	during "$3" nmbd --foreground --no-process-group -s "nmbd$N.conf"
}

# new_mac makes the client a machine that a DHCP server has not met.
new_mac() {
	ip link set eth0 address "$(printf '02:00:00:%02x:%02x:%02x' $((RANDOM % 256)) $((RANDOM % 256)) "$N")"
	ip -6 address flush dev eth0 scope link
	ip -6 address add "fe80::$((RANDOM % 9990 + 2))/64" dev eth0
}

rabbitmq() {
	RABBITMQ_NODENAME=rabbit@localhost RABBITMQ_MNESIA_BASE=$PWD/db RABBITMQ_LOG_BASE=$PWD/log \
		RABBITMQ_ENABLED_PLUGINS_FILE=$PWD/rabbitmq.plugins RABBITMQ_CONFIG_FILE=$PWD/rabbitmq.conf \
		/usr/lib/rabbitmq/bin/rabbitmq-server
}

# baresip_conf FOLDER ADDRESS ACCOUNT configures a telephone without a sound card.
baresip_conf() {
	put "$1/config" "sip_listen $2" 'module_path /usr/lib/baresip/modules' 'module g711.so' 'module_app account.so' \
		'module_app contact.so' 'module_app menu.so' 'module_app presence.so'
	put "$1/accounts" "$3"
}

# stream SOURCE OPTION... sends a second of made-up sound or video.
stream() { ffmpeg -nostdin -v error -f lavfi -t 1 -i "$@"; }

# collectd_to PLUGIN SETTING... reports the use of memory for two seconds.
collectd_to() {
	local conf=$PWD/collectd$RANDOM.conf
	put "$conf" 'Interval 0.1' 'FQDNLookup false' 'LoadPlugin memory' "LoadPlugin $1" \
		"<Plugin $1>" "${@:2}" '</Plugin>'
	during 2 collectd -f -C "$conf"
}

# terminate BACKEND FIRSTPORT puts the same TLS front ends before any server: from FIRSTPORT on,
# a port for each of three programs, four certificates and two highest versions.
terminate() {
	local port=$2 cert version
	certificate rsa rsa:2048
	certificate ec ec -pkeyopt ec_paramgen_curve:P-256
	SUBJECT="/C=DE/O=Example Industrial Services/OU=Plant Operations/CN=$NAME" certificate big rsa:4096
	certificate chain ec -pkeyopt ec_paramgen_curve:P-384 -CA big.crt -CAkey big.key
	cat chain.crt big.crt chain.key >chain.pem
	cat rsa.crt ec.crt big.crt >roots.pem
	put haproxy.conf defaults 'timeout connect 5s' 'timeout client 1m' 'timeout server 1m' 'maxconn 100'
	put stunnel.conf 'pid =' 'syslog = no'
	for cert in rsa ec big chain; do
		for version in 2 3; do
			printf '%s\n' "listen p$port" "bind :::$port v4v6 ssl crt $cert.pem ssl-max-ver TLSv1.$version" \
				"server backend 127.0.0.1:$1" >>haproxy.conf
			((port++))
			printf '%s\n' "[p$port]" "accept = :::$port" "connect = 127.0.0.1:$1" "cert = $PWD/$cert.pem" \
				"sslVersionMax = TLSv1.$version" >>stunnel.conf
			((port++))
			traefik_at $port "$1" $cert $version
			((port++))
		done
	done
	haproxy -D -f haproxy.conf
	stunnel stunnel.conf
	for ((port = $2; port < $2 + 24; port++)); do await $port; done
}

# traefik_at PORT BACKEND CERTIFICATE VERSION stands for Go's TLS stack. A Traefik has one default certificate.
traefik_at() {
	put "traefik$1.toml" '[tcp.routers.all]' 'rule = "HostSNI(`*`)"' 'service = "backend"' 'tls = {}' \
		'[[tcp.services.backend.loadBalancer.servers]]' "address = \"127.0.0.1:$2\"" \
		'[tls.options.default]' "maxVersion = \"VersionTLS1$4\"" 'alpnProtocols = ["http/1.1"]' \
		'[tls.stores.default.defaultCertificate]' "certFile = \"$3.pem\"" "keyFile = \"$3.pem\""
	"$EXTRAS/conda/bin/traefik" --entrypoints.tls.address=":$1" --providers.file.filename="traefik$1.toml" \
		--global.checknewversion=false &
}
