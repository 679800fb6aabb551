// AMQP 1.0 sessions through rhea. Links take the place of declarations.
const { once } = require('events');
const rhea = require('rhea');
const { host, sleep, play } = require('./play');

play(async (s) => {
  const connection = rhea.create_container().connect({
    host,
    port: 5672,
    hostname: `vhost:${s.VHost}`,
    username: s.User,
    password: s.Password,
    container_id: s.Name || undefined,
    idle_time_out: s.Heartbeat * 2000 || undefined,
    reconnect: false,
  });
  await once(connection, 'connection_open');
  const address = `/topic/${s.RoutingKey}`;
  if (s.Queue) connection.open_receiver({ source: address, credit_window: s.Prefetch || 100 });
  if (s.Publish) {
    const sender = connection.open_sender({ target: address, snd_settle_mode: s.Confirm ? 0 : 1 });
    await once(sender, 'sendable');
    for (const m of s.Publish) {
      sender.send({
        body: m.Body,
        content_type: m.ContentType || undefined,
        correlation_id: m.CorrelationID || undefined,
        durable: m.Persistent,
        application_properties: m.Headers,
      });
      await sleep(m.Pause);
    }
  }
  await sleep(s.Linger + 0.2);
  if (!s.Vanish) connection.close();
  await sleep(0.3);
});
