// CoAP sessions through node-coap.
const coap = require('coap');
const dgram = require('dgram');
const { host, ipv6, sleep, play } = require('./play');

const PATIENCE = 9; // seconds: enough for two retransmissions

function send(agent, s, q) {
  const request = coap.request({
    agent,
    hostname: host,
    port: s.Port,
    method: q.Method,
    pathname: `/${q.Path}`,
    query: q.Query || undefined,
    confirmable: s.Confirmable,
    observe: s.Observe > 0,
    token: s.Token ? Buffer.from(s.Token) : undefined,
  });
  if (s.BlockSize) request.setOption('Block2', Buffer.from([Math.log2(s.BlockSize) - 4]));
  if (q.Payload.length > 1000) request.setOption('Block1', Buffer.from([5]));
  if (q.Payload.startsWith('{')) request.setOption('Content-Format', 'application/json');
  const answered = new Promise((resolve) => request.on('response', resolve).on('error', () => resolve()));
  request.end(q.Payload ? Buffer.from(q.Payload) : undefined);
  return Promise.race([answered, sleep(PATIENCE)]);
}

play(async (s) => {
  const agent = new coap.Agent({ socket: dgram.createSocket(ipv6 ? 'udp6' : 'udp4') });
  for (const q of s.Requests) {
    await sleep(q.Pause);
    const response = await send(agent, s, q);
    if (!response) return;
    response.resume();
    await sleep(s.Observe);
    if (s.Observe) response.close?.(s.Confirmable);
  }
});
