// The part of an adapter that knows no framework: control messages, trace, gates and step interpreter.
// Subclass App for your framework, and pass it to serve(). The manual's page is adapter-kits.md.

import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';

// The events and gates of one app.
class Trace {
  #events = [];
  #gates = new Map();
  #retired = false;
  #changes = new EventEmitter();

  record(request, event, fields = {}) {
    this.#events.push({ request, event, ...fields });
    this.#changes.emit('event');
  }

  async read({ from, wait_ms }) {
    if (this.#events.length <= from && wait_ms > 0) {
      const timer = setTimeout(() => this.#changes.emit('event'), wait_ms);
      await once(this.#changes, 'event');
      clearTimeout(timer);
    }
    await nextTurn(); // Fewer, fuller replies.
    return { events: this.#events.slice(from) };
  }

  async wait(request, name) {
    this.record(request, 'waiting', { name });
    if (!this.#retired) await this.#gate(request, name).opened;
  }

  open({ request, gate }) {
    this.#gate(request, gate).open();
    return {};
  }

  // Opens every gate for good, so that the requests of a replaced app can end.
  retire() {
    this.#retired = true;
    for (const gate of this.#gates.values()) gate.open();
  }

  #gate(request, name) {
    const key = JSON.stringify([request, name]);
    if (!this.#gates.has(key)) {
      const gate = {};
      gate.opened = new Promise((resolve) => { gate.open = resolve; });
      this.#gates.set(key, gate);
    }
    return this.#gates.get(key);
  }
}

// One app of the suite. A context is whatever the framework hands to a hook or route.
//
// A subclass has start(), idOf(context), surroundings(context), and perhaps close(), stop() and
// httpError(status, message). The action `x` is the method `do_x(action, context)`, which may be async. One that
// returns anything but undefined ends its step, and run() returns that: it is for frameworks in which a step answers
// by returning a response.
export class App {
  trace = new Trace();
  #bodies = new Map();
  #requests = new Map();

  constructor(spec) {
    this.spec = spec;
  }

  // Frees what start() took, once the app has been replaced. It may take long.
  close() {}

  // Runs a step. One that no request started has no context. An exception leaves with the step's id as its `step`.
  async run(step, context) {
    const request = this.#requestOf(context);
    const watched = this.#watched(request);
    if (watched.ended) giveUp(`step ${step.id} began after the end of ${request}; record that with end()`);
    const record = (event, fields) => this.trace.record(request, event, {
      name: step.id, ...fields, ...(context && adapterCode(() => this.surroundings(context))),
    });
    let done = 0;
    let threw = false;
    watched.running += 1;
    record('enter');
    try {
      for (const action of step.actions) {
        // Only what has to wait does: the framework would go on meanwhile, as it cannot in its users' code.
        let answer = this.#perform(action, context);
        if (answer instanceof Promise) answer = await answer;
        done += 1;
        if (answer !== undefined) return answer;
      }
      return undefined;
    } catch (error) {
      threw = true;
      error.step ??= step.id;
      throw error;
    } finally {
      record('leave', { done, threw });
      watched.running -= 1;
      this.#endIfOver(request);
    }
  }

  // Call it when the framework has wholly finished with the request.
  end(request) {
    this.trace.record(request, 'end');
  }

  // For a framework that never says so: records `end` for each request of this node:http server, once its response
  // has closed and none of its steps has run for a few turns of the event loop.
  watch(server) {
    server.prependListener('request', (incoming, response) => {
      const request = incoming.headers['x-request'];
      response.once('close', () => {
        this.#watched(request).closed = true;
        this.#endIfOver(request);
      });
    });
  }

  // Takes what `build` has set, for a framework whose responses have no body until they are sent.
  built(context) {
    const request = this.#requestOf(context);
    const body = this.#bodies.get(request) ?? '';
    this.#bodies.delete(request);
    return body;
  }

  report(action, context, value) {
    this.trace.record(this.#requestOf(context), 'value', { name: action.name, value });
  }

  async do_wait(action, context) {
    await this.trace.wait(this.#requestOf(context), action.gate);
  }

  async do_try(action, context) {
    await this.run(action.step, context).catch(() => {});
  }

  do_build(action, context) {
    this.#bodies.set(this.#requestOf(context), action.body);
  }

  do_throw({ status, message }) {
    throw status ? this.httpError(status, message) : new Error(message);
  }

  // The framework's kind of exception that carries a status.
  httpError() {
    giveUp('write httpError(), or list "throw.status" in `absent`');
  }

  #perform(action, context) {
    const method = this[`do_${action.do}`] ?? giveUp(`write do_${action.do}(), or list "${action.do}" in \`absent\``);
    return method.call(this, action.pad ? { ...action, body: action.body + '.'.repeat(action.pad) } : action, context);
  }

  #requestOf(context) {
    return context ? adapterCode(() => this.idOf(context)) : '';
  }

  #watched(request) {
    if (!this.#requests.has(request)) this.#requests.set(request, { running: 0, changes: 0 });
    return this.#requests.get(request);
  }

  async #endIfOver(request) {
    const quietTurns = 3;
    const watched = this.#watched(request);
    const change = ++watched.changes;
    if (!watched.closed) return;
    for (let turn = 0; turn < quietTurns; turn++) await nextTurn();
    if (watched.changes === change && watched.running === 0) {
      watched.ended = true;
      this.end(request);
    }
  }
}

// Ends the process: the framework would catch an exception, and be blamed for what follows.
function giveUp(problem) {
  console.error('The adapter has a fault:', problem);
  process.exit(1);
}

// Calls code of the adapter's that has no reason to throw.
function adapterCode(code) {
  try {
    return code();
  } catch (error) {
    return giveUp(error);
  }
}

// Whether a step has an action of this kind: for code that its author would write differently if it sends, say.
export function has(step, kind) {
  return step.actions.some((action) => action.do === kind);
}

// Has a node:http server listen on 127.0.0.1, and returns its port.
export async function listen(server, port = 0) {
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return server.address().port;
}

// Announces the adapter, and answers the suite until the process ends.
export async function serve(AppOfFramework, { name, profiles = ['core'], absent = [], port = 0 }) {
  const hello = { protocol: 1, name, profiles, absent };
  let app = new App({});
  const verbs = {
    hello: () => hello,
    events: (message) => app.trace.read(message),
    open: (message) => app.trace.open(message),
    async app(spec) {
      const last = app;
      last.trace.retire();
      nextTurn().then(() => last.close()).catch(console.error);
      app = new AppOfFramework(spec);
      return { port: await app.start() };
    },
    stop() {
      app.stop().then((failed) => app.trace.record('', 'stopped', { failed }), giveUp);
      return {};
    },
  };
  hello.port = await listen(createServer(async (request, response) => {
    try {
      response.end(JSON.stringify(await verbs[request.url.replace('/_suite/', '')](await json(request))));
    } catch (error) {
      giveUp(error);
    }
  }), port);
  console.log(JSON.stringify(hello));
}
