import Hapi from '@hapi/hapi';

const server = Hapi.server();
const secret = (path) => ({ method: 'GET', path, handler: () => 'secret' });
const refuse = (request, h) => h.response('log in').code(401).takeover();

await server.register({ name: 'admin', async register(admin) {
  admin.ext('onPreHandler', refuse, { sandbox: 'plugin' });
  admin.route(secret('/users'));
  await admin.register({ name: 'logs', register: (logs) => logs.route(secret('/logs')) });
} }, { routes: { prefix: '/admin' } });

for (const path of ['/admin/users', '/admin/logs']) {
  const { statusCode, payload } = await server.inject(path);
  console.log(`${path}: ${statusCode} ${payload}`);
}
