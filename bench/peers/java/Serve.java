import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import org.apache.catalina.Context;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.threads.VirtualThreadExecutor;

/**
 * The Java peer: embedded Tomcat on virtual threads, with HikariCP.
 *
 * <p>Serve --database postgresql://USER:PASSWORD@HOST:PORT/NAME [--port 9002] [--pool-size 10]
 */
public final class Serve {
  public static void main(String[] arguments) throws Exception {
    Map<String, String> options = new HashMap<>(Map.of("--port", "9002", "--pool-size", "10"));
    for (int i = 0; i + 1 < arguments.length; i += 2) {
      options.put(arguments[i], arguments[i + 1]);
    }
    var pool = pool(URI.create(options.get("--database")), Integer.parseInt(options.get("--pool-size")));

    Tomcat tomcat = new Tomcat();
    tomcat.setSilent(true);
    tomcat.setBaseDir(System.getProperty("java.io.tmpdir"));
    tomcat.setConnector(connector(options.get("--port")));
    Context context = tomcat.addContext("", null);
    Tomcat.addServlet(context, "routes", new Routes(pool));
    context.addServletMappingDecoded("/", "routes");
    tomcat.start();
    tomcat.getServer().await();
  }

  private static HikariDataSource pool(URI url, int size) {
    String[] login = url.getUserInfo().split(":", 2);
    HikariConfig config = new HikariConfig();
    config.setJdbcUrl("jdbc:postgresql://" + url.getHost() + ":" + url.getPort() + url.getPath());
    config.setUsername(login[0]);
    config.setPassword(login[1]);
    config.setMaximumPoolSize(size);
    return new HikariDataSource(config);
  }

  /** Lifts the limits that would cap a benchmark: 8,192 connections, and 100 requests on each. */
  private static Connector connector(String port) {
    Connector connector = new Connector();
    connector.setPort(Integer.parseInt(port));
    connector.setProperty("address", "127.0.0.1");
    connector.setProperty("maxConnections", "-1");
    connector.setProperty("maxKeepAliveRequests", "-1");
    connector.setProperty("acceptCount", "4096");
    connector.setProperty("processorCache", "-1");
    connector.setDiscardFacades(false);
    connector.getProtocolHandler().setExecutor(new VirtualThreadExecutor("request-"));
    return connector;
  }
}
