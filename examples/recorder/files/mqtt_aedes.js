// The Aedes broker, with a second listener that refuses every client.
const aedes = require('aedes');
const net = require('net');

const closed = aedes({ authenticate: (client, user, password, done) => done(null, false) });
net.createServer(closed.handle).listen(1884);
net.createServer({ noDelay: true }, aedes().handle).listen(1883);
