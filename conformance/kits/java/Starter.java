import com.sun.net.httpserver.HttpServer;
import eleventh.App;
import eleventh.Control;
import eleventh.Json;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/**
 * An adapter for the toy framework beside it. Replace each use of Toy with your framework's own API.
 * Repair nothing and invent nothing: what your framework lacks goes in `absent`, in main().
 */
public class Starter extends App<Toy.Exchange> {
  private static final Executor THREADS = Executors.newCachedThreadPool();
  private HttpServer server;

  Starter(Json spec) {
    super(spec);
  }

  public static void main(String[] arguments) throws Exception {
    List<String> absent = List.of(); // For example, "on_complete", "on_close", "throw.status".
    Control.serve(Starter::new, "toy", List.of("core"), absent);
  }

  /** Builds one app and serves it on a free port. */
  @Override protected int start() throws Exception {
    var root = new Toy.Block();
    register(root, spec.objects("items"));
    server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 1024);
    server.createContext("/", http -> {
      var exchange = new Toy.Exchange(http);
      try {
        root.dispatch(exchange);
      } finally {
        end(idOf(exchange)); // Around the framework, never in one of its hooks.
      }
    });
    server.setExecutor(THREADS);
    server.start();
    return server.getAddress().getPort();
  }

  @Override protected void close() throws Exception {
    server.stop(0);
  }

  private void register(Toy.Block block, List<Json> items) {
    for (Json item : items) {
      Toy.Hook step = exchange -> run(item, exchange);
      switch (item.text("kind")) {
        case "block" -> register(block.block(item.text("path")), item.objects("items"));
        case "route" -> block.route(item.text("path"), item.texts("methods"), step);
        default -> block.hook(item.text("kind"), step); // on_request, before, error, after or on_complete
      }
    }
  }

  @Override protected String idOf(Toy.Exchange exchange) {
    return exchange.http.getRequestHeaders().getFirst("X-Request");
  }

  /** If your framework has a current request, in a thread-local or scoped value, read both from that. */
  @Override protected Surroundings surroundings(Toy.Exchange exchange) {
    return new Surroundings(idOf(exchange), exchange.state.get("remembered"), Thread.currentThread().getId());
  }

  @Override protected Exception httpError(int status, String message) {
    return new Toy.HttpError(status, message);
  }

  @Override protected Object perform(Json action, Toy.Exchange exchange) throws Exception {
    switch (action.text("do")) {
      // If your steps answer by returning a response, return it here: run() passes it on.
      case "send" -> exchange.send(action.number("status"), action.text("body"));
      // If your framework has no such thing, delete this, and answer with built(exchange).
      case "build" -> exchange.body = action.text("body");
      case "remember" -> exchange.state.put("remembered", idOf(exchange));
      case "on_close" -> exchange.closeTasks.push(closing -> run(action.object("step"), closing));
      default -> super.perform(action, exchange);
    }
    return null;
  }
}
