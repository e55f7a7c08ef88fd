import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import Fastify from 'fastify';

const app = Fastify();
const client = new AbortController();
let inFlight = 0;
app.addHook('onRequest', async () => { inFlight++; });
app.addHook('onResponse', async () => { inFlight--; });
app.get('/quick', async () => 'done');
app.get('/slow', async (request, reply) => {
  client.abort(); // The user closes the tab.
  await once(reply.raw, 'close');
  return 'done';
});

const url = await app.listen({ host: '127.0.0.1', port: 0 });
for (const path of ['/quick', '/slow']) {
  await fetch(url + path, { signal: client.signal }).catch(() => {});
  await sleep(1000);
  console.log(`in flight after ${path}: ${inFlight}`);
}
await app.close();
