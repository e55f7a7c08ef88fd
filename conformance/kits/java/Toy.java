import com.sun.net.httpserver.HttpExchange;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** A toy framework that keeps the rules of `core`. It stands in for yours, so that the starter runs. */
final class Toy {
  interface Hook extends Consumer<Exchange> {}

  static final class HttpError extends RuntimeException {
    final int status;

    HttpError(int status, String message) {
      super(message);
      this.status = status;
    }
  }

  static final class Exchange {
    final HttpExchange http;
    final Map<String, Object> state = new HashMap<>();
    final Deque<Hook> closeTasks = new ArrayDeque<>();
    String body = "";
    private boolean sent;

    Exchange(HttpExchange http) {
      this.http = http;
    }

    void send(int status, String text) {
      if (sent) return;
      sent = true;
      byte[] bytes = http.getRequestMethod().equals("HEAD") ? new byte[0] : text.getBytes(StandardCharsets.UTF_8);
      http.getResponseHeaders().set("Connection", "close");
      try (http) {
        http.sendResponseHeaders(status, bytes.length == 0 ? -1 : bytes.length);
        if (bytes.length > 0) http.getResponseBody().write(bytes);
      } catch (IOException clientHasLeft) {
        // The hooks that are left run all the same.
      }
    }
  }

  private record Route(Block block, Hook work) {}

  static final class Block {
    private final Block parent;
    private final String prefix;
    private final Map<String, Map<String, Route>> routes;
    private final Map<String, List<Hook>> hooks = new HashMap<>();

    Block() {
      this(null, "", new HashMap<>());
    }

    private Block(Block parent, String prefix, Map<String, Map<String, Route>> routes) {
      this.parent = parent;
      this.prefix = prefix;
      this.routes = routes;
    }

    Block block(String path) {
      return new Block(this, prefix + path, routes);
    }

    void route(String path, List<String> methods, Hook work) {
      var atPath = routes.computeIfAbsent(prefix + path, none -> new HashMap<>());
      for (String method : methods) atPath.put(method, new Route(this, work));
    }

    void hook(String kind, Hook hook) {
      hooks.computeIfAbsent(kind, none -> new ArrayList<>()).add(hook);
    }

    void dispatch(Exchange exchange) {
      var methods = routes.getOrDefault(exchange.http.getRequestURI().getRawPath(), Map.of());
      Route route = methods.get(exchange.http.getRequestMethod());
      boolean hit = route != null;
      Block block = hit ? route.block : this;
      exchange.http.getResponseHeaders().set("Allow", String.join(", ", methods.keySet()));
      int status = 200;
      try {
        List<Hook> stages = inward("on_request");
        if (hit) stages.addAll(block.inward("before"));
        stages.add(hit ? route.work : miss -> { throw new HttpError(methods.isEmpty() ? 404 : 405, ""); });
        for (Hook stage : stages) if (!exchange.sent) stage.accept(exchange);
      } catch (Exception error) {
        status = error instanceof HttpError http ? http.status : 500;
        exchange.body = "";
        for (Hook hook : block.outward("error")) if (!exchange.sent) attempt(hook, exchange);
      }
      exchange.send(status, exchange.body);
      for (Hook hook : block.outward("after")) attempt(hook, exchange);
      for (Hook hook : outward("on_complete")) attempt(hook, exchange);
      while (!exchange.closeTasks.isEmpty()) attempt(exchange.closeTasks.pop(), exchange);
    }

    private List<Hook> inward(String kind) {
      List<Hook> all = parent == null ? new ArrayList<>() : parent.inward(kind);
      all.addAll(hooks.getOrDefault(kind, List.of()));
      return all;
    }

    private List<Hook> outward(String kind) {
      var all = new ArrayList<>(hooks.getOrDefault(kind, List.of()));
      if (parent != null) all.addAll(parent.outward(kind));
      return all;
    }

    private static void attempt(Hook hook, Exchange exchange) {
      try {
        hook.accept(exchange);
      } catch (Exception ignored) {
        // The next has its turn.
      }
    }
  }
}
