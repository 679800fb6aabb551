# What the scripts of scenarios/ may call. Each runs in namespaces of its own.
H4=10.0.0.1 H6=fd00::1 NAME=server.example.com PASSWORD=Example-pass1

# become_server lays a private, writable layer over the system's folders, so that a server
# may be set up in its usual places and still leaves nothing behind.
become_server() {
	set -e
	mount -t tmpfs -o mode=755 tmpfs /run
	for folder in etc usr var; do
		mkdir -p /run/layers/$folder/{upper,work}
		mount -t overlay overlay /$folder \
			-o lowerdir=/$folder,upperdir=/run/layers/$folder/upper,workdir=/run/layers/$folder/work
	done
	mount -t tmpfs tmpfs /home
	private_devices
	mkdir -p /tmp/.X11-unix && chmod 1777 /tmp/.X11-unix
	mount -t tmpfs tmpfs /tmp/.X11-unix
	set +e
	hostname server
	rm -f /etc/resolv.conf /etc/hosts
	echo 'nameserver 127.0.0.1' >/etc/resolv.conf
	printf '%s\n' '127.0.0.1 localhost' "$H4 $NAME server" '10.0.0.2 pc1 laptop gateway-07' >/etc/hosts
	ip route add 224.0.0.0/3 dev eth0
	ip -6 address add fe80::1/64 dev eth0
}

# private_devices keeps the machine's /dev from daemons, some of which unlink the files that they are given.
private_devices() {
	mount -t tmpfs -o mode=755 tmpfs /dev
	mkdir /dev/{net,pts} && mkdir -m 1777 /dev/shm
	for device in 'null c 1 3' 'zero c 1 5' 'random c 1 8' 'urandom c 1 9' 'tty c 5 0' 'net/tun c 10 200'; do
		mknod -m 666 /dev/$device
	done
	mount -t devpts -o ptmxmode=666 devpts /dev/pts
	ln -s pts/ptmx /proc/self/fd /dev
	ln -s fd/0 /dev/stdin && ln -s fd/1 /dev/stdout && ln -s fd/2 /dev/stderr
}

# become_client HOST IPVERSION PORT LOWPORT HIGHPORT sets H to the server's address, U to the
# same as a URL has it, P to its port, and ME to the client's own IPv4 address.
become_client() {
	N=$1 ME=10.0.0.$1 ME6=fd00::$1 H=$H4 U=$H4 P=$3
	export LOWPORT=$4 HIGHPORT=$5
	if (($2 == 6)); then H=$H6 U=[$H6]; fi
	local names=(pc1 laptop gateway-07)
	hostname "${names[RANDOM % 3]}"
	echo $((RANDOM % 2)) >/proc/sys/net/ipv4/tcp_timestamps
	echo $((RANDOM + 300)) >/proc/sys/kernel/ns_last_pid # programs put their PID in messages
	[[ $(ip -4 -brief address show eth0) == *" $ME/"* ]] || ip -batch - <<-END
		address flush dev eth0 scope global
		address add $ME/24 broadcast + dev eth0
		address add $ME6/64 dev eth0 nodad
	END
	ip route replace 224.0.0.0/3 dev eth0
}

# await PORT waits until something listens there.
await() {
	for _ in {1..300}; do
		[[ $(ss -Hlntu "sport = :$1") ]] && return
		sleep 0.3
	done
	echo "nothing listens on port $1"
	return 1
}

await_file() { for _ in {1..100}; do [[ -e $1 ]] && return || sleep 0.1; done; }

# during SECONDS COMMAND... runs a program that does not end by itself.
during() {
	timeout --kill-after=1 "$@"
	(($? == 0 || $? == 124 || $? == 137))
}

# private FOLDER... hides the server's files there, from a client of the same software.
private() { for folder; do mkdir -p "$folder" && mount -t tmpfs tmpfs "$folder"; done; }

# unpack PACKAGE... lays out packages that Debian cannot install beside their rivals.
unpack() {
	for package; do dpkg-deb --extract "$EXTRAS"/debs/"$package"_*.deb unpacked; done
	for folder in etc usr var; do [[ ! -d unpacked/$folder ]] || cp -a --remove-destination unpacked/$folder /; done
}

# put FILE LINE... writes a configuration.
put() { mkdir -p "$(dirname "$1")" && printf '%s\n' "${@:2}" >"$1"; }

# lines LINE... types lines slowly enough for each to have a packet of its own; crlf ends them as
# network protocols do, and talk sends those to the server.
lines() { for line; do sleep 0.06 && printf '%b\n' "$line"; done; sleep 0.2; }
crlf() { lines "${@/%/\\r}"; }
talk() { (sleep 0.2 && crlf "$@") | socat - "TCP:$U:$P"; }

# serve PORT COMMAND... starts a program for each connection, as inetd does.
serve() { socat "TCP6-LISTEN:$1,fork,reuseaddr" "EXEC:${*:2},nofork" & }

# sink PORT takes datagrams and streams of a protocol that has no answers.
sink() {
	socat -u "UDP6-RECV:$1" OPEN:/dev/null &
	socat -u "TCP6-LISTEN:$1,fork" OPEN:/dev/null &
}

# certificate NAME KEYTYPE... makes NAME.key, NAME.crt, and NAME.pem with both.
certificate() {
	openssl req -x509 -nodes -subj "${SUBJECT:-/CN=$NAME}" -addext "subjectAltName=DNS:$NAME,IP:$H4,IP:$H6" \
		-keyout "$1.key" -out "$1.crt" -newkey "${@:2}" 2>/dev/null
	cat "$1.crt" "$1.key" >"$1.pem"
	chmod a+r "$1.key"
}

# accounts makes three users, each with a few messages in a mailbox.
accounts() {
	for user in alice bob carol; do
		useradd --create-home --groups mail --password "$(openssl passwd -1 $PASSWORD)" $user
		cp www/* /home/$user && chown -R $user /home/$user
		for file in www/[a-f]*; do
			echo "From app@example.org Mon Jan  5 10:00:00 2026" && message "$file" && echo
		done >/var/mail/$user
		chown $user:mail /var/mail/$user && chmod 660 /var/mail/$user
	done
}

# message FILE wraps a file in a mail, as text or as an attachment is sent.
message() {
	printf '%s\n' 'From: app@example.org' 'To: alice@example.com' "Subject: Report $1" "Date: $(date -R)" ''
	if ((RANDOM % 2)); then head -c 4000 "$1" | base64; else head -c 3000 "$1" | fold && echo; fi
}

py() { /usr/bin/python3 "$@"; } # Debian's modules are installed for Debian's interpreter

# pycalls CLIENT CALL... and jscalls drive a library's client against the server.
pycalls() { py calls.py "$1" "$H" "$P" "${@:2}"; }
jscalls() { node calls.js "$1" "$H" "$P" "${@:2}"; }

# ipv4 is for clients and servers that have no IPv6.
ipv4() { H=$H4 U=$H4; }

. ./daemons.sh
