// Usage: calls.js CLIENT HOST PORT CALL...
// Opens a library's client and awaits each call on it, such as 'get("key")'.
const [name, host, portText, ...calls] = process.argv.slice(2);
const port = Number(portText);
const PASSWORD = 'Example-pass1';
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const connected = (client) => client.connect().then(() => client);
const done = () => {}; // for libraries that take callbacks
process.env.NODE_TLS_REJECT_UNAUTHORIZED = '0';

const imap = (secure) => connected(new (require('imapflow').ImapFlow)({
  host, port, secure, doSTARTTLS: false, logger: false, auth: { user: 'bob', pass: PASSWORD },
}));
const redis = (tls) => connected(require('redis').createClient({ socket: { host, port, tls } }));
const smtp = (secure) => require('nodemailer').createTransport({ host, port, secure, pool: true, ignoreTLS: true });
const localPort = 40000 + Math.floor(Math.random() * 20000);

const clients = {
  bacnet: () => new (require('@bacnet-js/client').default)({ port: localPort, apduTimeout: 150 }),
  bacstack: () => new (require('bacstack'))({ port, apduTimeout: 150 }),
  fetch: () => ({ fetch: (...request) => fetch(...request).then((response) => response.text()) }),
  imap: () => imap(false),
  imaps: () => imap(true),
  modbus: async () => {
    const client = new (require('modbus-serial'))();
    await client.connectTCP(host, { port });
    return client;
  },
  mongo: () => new (require('mongodb').MongoClient)(`mongodb://${host}:${port}`).db('plant').collection('events'),
  nodes7: () => new Promise((resolve) => {
    const client = new (require('nodes7'))({ silent: true });
    client.initiateConnection({ host, port, rack: 0, slot: 1 + (localPort % 3) }, () => resolve(client));
  }),
  redis: () => redis(false),
  rediss: () => redis(true),
  s7endpoint: () => connected(new (require('@st-one-io/nodes7').S7Endpoint)({ host, port, slot: localPort % 4 })),
  smtp: () => smtp(false),
  smtps: () => smtp(true),
  snap7: () => new (require('node-snap7').S7Client)(),
  snmp: () => require('net-snmp').createSession(host, 'public', { port, version: localPort % 2, retries: 0 }),
};

(async () => {
  const c = await clients[name]();
  let failed = 0;
  for (const call of calls) {
    try {
      await Promise.race([eval(`c.${call}`), sleep(2000)]);
    } catch (error) { // a refusal is traffic too
      failed++;
      console.log(call.slice(0, 40), error?.message);
    }
    await sleep(30);
  }
  process.exit(Number(failed > calls.length / 2));
})();
