// A node-coap server of resources.json, any of which can be observed.
const coap = require('coap');
const dgram = require('dgram');

const resources = new Map(require('./resources.json').map((r) => [r.Path, r]));
const links = [...resources.keys()].slice(0, 12).map((path) => `</${path}>;obs`).join(',');
resources.set('.well-known/core', { Content: links, Format: 40 });
resources.set('example_data', { Content: links.repeat(3), Format: 0, Cached: true });
resources.set('time', { Content: '1700000000', Format: 0 });

function get(resource, request, response) {
  if (resource.Format >= 0) response.setOption('Content-Format', Buffer.from(resource.Format ? [resource.Format] : []));
  if (resource.Cached) response.setOption('ETag', Buffer.from('etag')).setOption('Max-Age', 30);
  if (request.headers.Observe !== 0) return response.end(resource.Content);

  const notify = () => response.write(resource.Content.slice(0, 900));
  const timer = setInterval(notify, 400 + (resource.Content.length % 7) * 150);
  response.on('finish', () => clearInterval(timer));
  setTimeout(() => clearInterval(timer), 12000);
  return notify();
}

function answer(path, request, response) {
  const resource = resources.get(path);
  if (request.method === 'GET' && resource) return get(resource, request, response);
  if (path === 'rd') response.setOption('Location-Path', [Buffer.from('rd'), Buffer.from('4521a0c7e2')]);
  response.code = { GET: '4.04', PUT: '2.04', POST: '2.01', DELETE: '2.02' }[request.method];
  return response.end(request.method === 'POST' && resource?.Cached ? '{"status":"ok"}' : undefined);
}

const server = coap.createServer((request, response) => {
  const path = request.url.slice(1).split('?')[0];
  response.on('error', () => {}); // clients leave without a word
  // After 50 ms the library acknowledges, and the answer travels on its own.
  setTimeout(answer, resources.get(path)?.Separate ? 200 : 0, path, request, response);
});
const socket = dgram.createSocket('udp6').bind(5683, () => server.listen(socket));
