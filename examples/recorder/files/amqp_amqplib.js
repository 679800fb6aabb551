// AMQP 0-9-1 sessions through amqplib.
const amqp = require('amqplib');
const { host, sleep, play, tls, port } = require('./play');

play(async (s) => {
  const connection = await amqp.connect(
    {
      protocol: tls ? 'amqps' : 'amqp', hostname: host, port: port(5672),
      username: s.User, password: s.Password, vhost: s.VHost, heartbeat: s.Heartbeat,
    },
    { rejectUnauthorized: false, noDelay: s.Prefetch > 0, clientProperties: s.Name ? { connection_name: s.Name } : {} },
  );
  const channel = await (s.Confirm ? connection.createConfirmChannel() : connection.createChannel());
  if (s.Declare) await channel.assertExchange(s.Exchange, 'topic', { durable: false });
  if (s.Queue) {
    await channel.assertQueue(s.Queue, { exclusive: true, durable: false });
    await channel.bindQueue(s.Queue, s.Exchange, s.RoutingKey);
  }
  let open = true;
  if (s.Consume) {
    if (s.Prefetch) await channel.prefetch(s.Prefetch);
    await channel.consume(s.Queue, (m) => open && !s.AutoAck && channel.ack(m), { noAck: s.AutoAck });
  }
  for (const m of s.Publish ?? []) {
    channel.publish(s.Exchange, s.RoutingKey, Buffer.from(m.Body), {
      contentType: m.ContentType || undefined,
      correlationId: m.CorrelationID || undefined,
      persistent: m.Persistent,
      headers: m.Headers,
    });
    await sleep(m.Pause);
  }
  for (let i = 0; i < s.Polls; i++) await channel.get(s.Queue, { noAck: true }).then(() => sleep(0.2));
  await sleep(s.Linger);
  open = false;
  if (!s.Vanish) await channel.close().then(() => connection.close());
});
