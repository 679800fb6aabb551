// Plays the sessions on standard input, all at once, against the host in argv.
const { randomInt } = require('crypto');
const { json } = require('stream/consumers');

const host = process.argv[2];
const ipv6 = host.includes(':');
const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

// With TLS set, each session goes through one of the TLS front ends between LOWPORT and HIGHPORT.
const tls = 'TLS' in process.env;
const port = (plain) => (tls ? randomInt(Number(process.env.LOWPORT), Number(process.env.HIGHPORT) + 1) : plain);

async function play(session) {
  const sessions = await json(process.stdin);
  await Promise.all(sessions.map((s) => sleep(s.Delay).then(() => session(s))));
  process.exit(0); // sessions that vanish have left their sockets open
}

module.exports = { host, ipv6, urlHost: ipv6 ? `[${host}]` : host, sleep, play, tls, port };
