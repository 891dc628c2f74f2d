import com.zaxxer.hikari.HikariDataSource;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.net.HttpURLConnection;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URL;
import java.sql.Connection;
import java.sql.PreparedStatement;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;
import org.apache.dubbo.config.ApplicationConfig;
import org.apache.dubbo.config.ProtocolConfig;
import org.apache.dubbo.config.ReferenceConfig;
import org.apache.dubbo.config.RegistryConfig;
import org.apache.dubbo.config.ServiceConfig;
import org.apache.dubbo.config.bootstrap.DubboBootstrap;
import redis.clients.jedis.Jedis;

/** The shop, with actions that go through real libraries. */
public class Libraries {
  public interface Greeter {
    String greet();
  }

  public static void main(String[] args) throws Exception {
    jedis();
    if (args.length == 0) {
      Database.start();
      Web.start();
      Rpc.start();
    }
    Shop.main(args);
  }

  /** The server answers OK to every command. */
  static void jedis() throws Exception {
    ServerSocket server = new ServerSocket(6379);
    new Thread(() -> {
      try (Socket socket = server.accept()) {
        for (int one; (one = socket.getInputStream().read()) >= 0; ) {
          if (one == '*') socket.getOutputStream().write("+OK\r\n".getBytes());
        }
      } catch (Exception closed) {
        closed.printStackTrace();
      }
    }).start();
    Jedis jedis = new Jedis("127.0.0.1", 6379);
    Shop.ACTIONS.put("get-cart", () -> jedis.get("cart:7"));
    Shop.ACTIONS.put("get-user", () -> jedis.get("user:7"));
    Shop.ACTIONS.put("set-cart", () -> jedis.set("cart:7", "tea"));
  }

  static class Database {
    static void start() throws Exception {
      HikariDataSource pool = new HikariDataSource();
      pool.setJdbcUrl("jdbc:h2:mem:shop");
      Connection db = pool.getConnection();
      db.createStatement().execute("create table orders (note text); create table orders_old (note text)");
      PreparedStatement early = db.prepareStatement("/* delete */ SELECT * FROM orders_old o, public.\"ORDERS\" WHERE o.note = ?");
      early.setString(1, "x");
      Shop.ACTIONS.put("select-prepared", () -> early.executeQuery().next());
      Shop.ACTIONS.put("select-with", () -> db.createStatement().execute("with a as (select note from orders) select * from a"));
      Shop.ACTIONS.put("select-other", () -> db.createStatement().execute("select 1, 'from orders' orders from orders_old"));
      Shop.ACTIONS.put("insert", () -> db.createStatement().executeUpdate("insert into orders select note from orders"));
    }
  }

  static class Web {
    static void start() throws Exception {
      Tomcat tomcat = new Tomcat();
      tomcat.setBaseDir("/tmp/tomcat");
      tomcat.setPort(8081);
      tomcat.getConnector();
      Context context = tomcat.addContext("", null);
      Tomcat.addServlet(context, "all", new HttpServlet() {
        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) {}
      });
      context.addServletMappingDecoded("/*", "all");
      tomcat.start();
      Shop.ACTIONS.put("web-order", () -> status("/orders/7?x=1"));
      Shop.ACTIONS.put("web-health", () -> status("/health"));
    }

    static int status(String path) throws Exception {
      return ((HttpURLConnection) new URL("http://127.0.0.1:8081" + path).openConnection()).getResponseCode();
    }
  }

  static class Rpc {
    static void start() {
      ApplicationConfig application = new ApplicationConfig("shop");
      application.setQosEnable(false);
      DubboBootstrap dubbo = DubboBootstrap.getInstance().application(application)
          .registry(new RegistryConfig("N/A")).protocol(new ProtocolConfig("dubbo", 20880));
      for (String version : new String[] {"1.0.0", "2.0.0"}) {
        ServiceConfig<Greeter> service = new ServiceConfig<>();
        service.setInterface(Greeter.class);
        service.setVersion(version);
        service.setRef(new Polite());
        ReferenceConfig<Greeter> reference = new ReferenceConfig<>();
        reference.setInterface(Greeter.class);
        reference.setVersion(version);
        reference.setScope("remote");
        reference.setUrl("dubbo://127.0.0.1:20880");
        reference.setLazy(true);
        reference.setRetries(0);
        reference.setTimeout(20_000);
        dubbo.service(service).reference(reference);
        Shop.ACTIONS.put("greet-" + version, () -> reference.get().greet());
      }
      dubbo.start();
    }
  }

  public static class Polite implements Greeter {
    public String greet() {
      return "hello";
    }
  }
}
