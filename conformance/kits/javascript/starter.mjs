// An adapter for the toy framework beside it. Replace each use of `toy` with your framework's own API.
// Repair nothing and invent nothing: what your framework lacks goes in `absent`, in main.mjs.

import { createServer } from 'node:http';
import { App, listen } from './eleventh_kit.mjs';
import * as toy from './toy.mjs';

export class Starter extends App {
  // Builds one app and serves it on a free port.
  start() {
    const root = new toy.Block();
    this.register(root, this.spec.items);
    // `end` is recorded around the framework, never in one of its hooks. If yours has no promise that settles when
    // a request is over, call this.watch(this.server) instead.
    this.server = createServer((request, response) =>
      root.dispatch(request, response).finally(() => this.end(request.headers['x-request'])));
    return listen(this.server);
  }

  close() {
    this.server.close();
  }

  register(block, items) {
    for (const item of items) {
      const step = (exchange) => this.run(item, exchange);
      if (item.kind === 'block') this.register(block.block(item.path), item.items);
      else if (item.kind === 'route') block.route(item.path, item.methods, step);
      else block.hook(item.kind, step); // on_request, before, error, after or on_complete
    }
  }

  idOf(exchange) {
    return exchange.request.headers['x-request'];
  }

  // If your framework has a current request, in an AsyncLocalStorage, read both from that.
  surroundings(exchange) {
    return { context: this.idOf(exchange), state: exchange.state.remembered };
  }

  httpError(status, message) {
    return new toy.HttpError(status, message);
  }

  // If your steps answer by returning a response, return it here: run() passes it on. Otherwise return nothing.
  do_send({ status, body }, exchange) {
    exchange.send(status, body);
  }

  // If your framework has no such thing, delete this, and answer with this.built(exchange).
  do_build({ body }, exchange) {
    exchange.body = body;
  }

  do_remember(action, exchange) {
    exchange.state.remembered = this.idOf(exchange);
  }

  do_on_close({ step }, exchange) {
    exchange.closeTasks.push(() => this.run(step, exchange));
  }
}
