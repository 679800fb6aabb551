// CoAP sessions through node-coap-client.
const { urlHost, sleep, play } = require('./play');

const PATIENCE = 9; // seconds: enough for two retransmissions

// The library keeps one socket per server, so each session loads its own copy.
function newClient() {
  delete require.cache[require.resolve('node-coap-client')];
  return require('node-coap-client').CoapClient;
}

play(async (s) => {
  const client = newClient();
  const origin = `coap://${urlHost}:${s.Port}`;
  const options = { confirmable: s.Confirmable, preferredBlockSize: s.BlockSize || undefined };
  for (const q of s.Requests) {
    await sleep(q.Pause);
    const url = `${origin}/${q.Path}${q.Query && `?${q.Query}`}`;
    if (s.Observe) {
      await client.observe(url, 'get', () => {}, undefined, options);
      await sleep(s.Observe);
      client.stopObserving(url);
      await sleep(1); // the next notification is reset
    } else {
      const payload = Buffer.from(q.Payload.slice(0, 1000)); // it has no Block1
      if (!await Promise.race([client.request(url, q.Method.toLowerCase(), payload, options), sleep(PATIENCE)])) return;
    }
  }
  for (let i = 0; i < s.Pings; i++) await client.ping(origin, 1000).then(() => sleep(0.5));
});
