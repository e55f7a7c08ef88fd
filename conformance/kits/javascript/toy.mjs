// A toy framework that keeps the rules of `core`. It stands in for yours, so that the starter runs.

export class HttpError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

class Exchange {
  state = {};
  closeTasks = [];
  body = '';
  sent = false;

  constructor(request, response) {
    this.request = request;
    this.response = response;
  }

  send(status, body) {
    if (this.sent) return;
    this.sent = true;
    this.response.writeHead(status, { 'Content-Length': Buffer.byteLength(body) }).end(body);
  }
}

export class Block {
  hooks = { on_request: [], before: [], error: [], after: [], on_complete: [] };

  constructor(parent, prefix = '') {
    this.chain = [...(parent?.chain ?? []), this];
    this.prefix = (parent?.prefix ?? '') + prefix;
    this.routes = parent?.routes ?? new Map();
  }

  block(prefix) {
    return new Block(this, prefix);
  }

  route(path, methods, work) {
    const routes = Object.fromEntries(methods.map((method) => [method, { block: this, work }]));
    this.routes.set(this.prefix + path, { ...this.routes.get(this.prefix + path), ...routes });
  }

  hook(kind, hook) {
    this.hooks[kind].push(hook);
  }

  async dispatch(request, response) {
    const exchange = new Exchange(request, response);
    const methods = this.routes.get(request.url.split('?')[0]);
    const route = methods?.[request.method];
    const { chain } = route?.block ?? this;
    const outward = (kind) => [...chain].reverse().flatMap((block) => block.hooks[kind]);
    const attempt = async (hook) => { try { await hook(exchange); } catch { /* The next has its turn. */ } };
    const miss = () => { throw new HttpError(methods ? 405 : 404); };
    const stages = route ? [...chain.flatMap((block) => block.hooks.before), route.work] : [miss];
    response.setHeader('Allow', Object.keys(methods ?? {}).join(', '));
    let status = 200;
    try {
      for (const stage of [...this.hooks.on_request, ...stages]) if (!exchange.sent) await stage(exchange);
    } catch (error) {
      status = error instanceof HttpError ? error.status : 500;
      exchange.body = '';
      for (const hook of outward('error')) if (!exchange.sent) await attempt(hook);
    }
    exchange.send(status, exchange.body);
    for (const hook of [...outward('after'), ...this.hooks.on_complete]) await attempt(hook);
    while (exchange.closeTasks.length > 0) await attempt(exchange.closeTasks.pop());
  }
}
