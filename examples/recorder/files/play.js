// Plays the sessions on standard input, all at once, against the host in argv.
const { json } = require('stream/consumers');

const host = process.argv[2];
const ipv6 = host.includes(':');
const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

async function play(session) {
  const sessions = await json(process.stdin);
  await Promise.all(sessions.map((s) => sleep(s.Delay).then(() => session(s))));
  process.exit(0); // sessions that vanish have left their sockets open
}

module.exports = { host, ipv6, urlHost: ipv6 ? `[${host}]` : host, sleep, play };
