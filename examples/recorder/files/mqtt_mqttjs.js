// MQTT sessions through MQTT.js.
const mqtt = require('mqtt');
const { host, sleep, play, tls, port } = require('./play');

const NOT_AUTHORIZED = [5, 135];

play(async (s) => {
  const client = await mqtt.connectAsync({
    host,
    port: port(s.Port),
    protocol: tls ? 'mqtts' : 'mqtt',
    rejectUnauthorized: false,
    protocolId: s.Version === 3 ? 'MQIsdp' : 'MQTT',
    protocolVersion: s.Version,
    clientId: s.ClientID,
    username: s.Username || undefined,
    password: s.Password || undefined,
    keepalive: s.KeepAlive,
    clean: s.Clean,
    will: s.Will ? { topic: s.Will.Topic, payload: s.Will.Payload, qos: s.Will.QoS } : undefined,
    reconnectPeriod: 0,
  }).catch((error) => {
    if (!NOT_AUTHORIZED.includes(error.code)) throw error;
  });
  if (!client) return;
  client.stream.setNoDelay(s.NoDelay);

  // Aedes grants a repeated topic once, which this client takes for an error.
  if (s.Subscribe) await client.subscribeAsync([...new Set(s.Subscribe)], { qos: s.QoS });
  for (const m of s.Publish ?? []) {
    const properties = s.Version === 5 && !s.Clean ? { contentType: 'application/json', messageExpiryInterval: 60 } : undefined;
    await client.publishAsync(m.Topic, m.Payload, { qos: m.QoS, retain: m.Retain, properties });
    await sleep(m.Pause);
  }
  await sleep(s.Linger);
  if (s.Leave === 'unsubscribe' && s.Subscribe) await client.unsubscribeAsync(s.Subscribe);
  await client.endAsync(s.Leave === 'vanish');
});
