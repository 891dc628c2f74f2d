package squall;

import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Which calls a fault is for: those of a named method, or of a library. Libraries are reached by reflection. */
final class Calls {
  interface Test {
    /** `call` is the receiver, then the arguments. */
    boolean passes(Object[] call) throws Exception;
  }

  /** Methods are looked for in these types and their subtypes. */
  final List<String> types;
  /** What is thrown by default: the first that the application has. */
  String[] exceptions = {"java.lang.RuntimeException"};

  private final Predicate<Method> methods;
  private final List<Test> tests = new ArrayList<>();

  private Calls(Predicate<Method> methods, String... types) {
    this.methods = methods;
    this.types = Arrays.asList(types);
  }

  boolean covers(Method method) {
    return methods.test(method);
  }

  boolean matches(Object[] call) throws Exception {
    for (Test test : tests) if (!test.passes(call)) return false;
    return true;
  }

  static Calls of(Agent agent) {
    switch (agent.settings.getProperty("preset", "")) {
      case "jdbc":
        return jdbc(agent);
      case "servlet":
        return servlet(agent);
      case "jedis":
        return jedis(agent);
      case "dubbo":
        return dubbo(agent);
      default:
        return new Calls(method -> method.getName().equals(agent.text("method")), agent.text("class"));
    }
  }

  private static Calls jdbc(Agent agent) {
    Calls calls =
        new Calls(
            method -> method.getName().matches("execute(Query|(Large)?(Update|Batch))?") && isStandard(method),
            "java.sql.Statement");
    calls.exceptions = new String[] {"java.sql.SQLException"};
    String driver = agent.text("driver");
    // A pool's wrapper is passed over, and the call is hit when it reaches the driver.
    if (driver != null) calls.tests.add(call -> call[0].getClass().getName().startsWith(driver + "."));
    String kind = agent.text("statement");
    String table = agent.text("table");
    // A prepared statement may be older than the fault. Only its description still tells its text.
    if (kind != null || table != null) calls.tests.add(call -> Sql.matches(String.valueOf(call[call.length > 1 ? 1 : 0]), kind, table));
    return calls;
  }

  /** Drivers have overloads of their own, which take no text. */
  private static boolean isStandard(Method method) {
    return method.getParameterCount() == 0 || method.getParameterTypes()[0] == String.class;
  }

  private static Calls servlet(Agent agent) {
    Calls calls =
        new Calls(
            method -> method.getName().equals("service") && method.getParameterCount() == 2,
            "jakarta.servlet.Servlet",
            "javax.servlet.Servlet");
    calls.require(agent.text("path"), call -> get(call[1], "getRequestURI"));
    calls.require(agent.text("httpMethod"), call -> get(call[1], "getMethod"));
    return calls;
  }

  private static Calls jedis(Agent agent) {
    Calls calls =
        new Calls(
            method -> method.getName().equals("sendCommand") && method.toString().matches(".*(,byte\\[]\\[]|CommandArguments)\\).*"),
            "redis.clients.jedis.Connection");
    calls.exceptions = new String[] {"redis.clients.jedis.exceptions.JedisConnectionException"};
    calls.require(agent.text("command"), call -> redisWord(call, 0));
    calls.require(agent.text("key"), call -> redisWord(call, 1));
    return calls;
  }

  /** Jedis 4 and later pass one list; earlier ones pass the command and then its arguments. */
  private static String redisWord(Object[] call, int index) throws Exception {
    Object raw;
    if (call.length == 2) {
      Iterator<?> words = ((Iterable<?>) call[1]).iterator();
      if (index == 1) words.next();
      raw = words.hasNext() ? get(words.next(), "getRaw") : null;
    } else if (index == 0) {
      return String.valueOf(call[1]);
    } else {
      raw = ((byte[][]) call[2]).length > 0 ? ((byte[][]) call[2])[0] : null;
    }
    return raw == null ? null : new String((byte[]) raw, StandardCharsets.UTF_8);
  }

  private static Calls dubbo(Agent agent) {
    List<String> types = new ArrayList<>();
    for (String rpc : new String[] {"org.apache.dubbo.rpc", "com.alibaba.dubbo.rpc"}) {
      if (!"provider".equals(agent.text("side"))) types.add(rpc + ".protocol.AbstractInvoker");
      if (!"consumer".equals(agent.text("side"))) types.add(rpc + ".proxy.AbstractProxyInvoker");
    }
    Calls calls = new Calls(method -> method.getName().equals("invoke") && method.getParameterCount() == 1, types.toArray(new String[0]));
    calls.exceptions = new String[] {"org.apache.dubbo.rpc.RpcException", "com.alibaba.dubbo.rpc.RpcException"};
    calls.require(agent.text("service"), call -> get(serviceUrl(call), "getServiceInterface"));
    calls.require(agent.text("version"), call -> get(serviceUrl(call), "getParameter", "version"));
    calls.require(agent.text("method"), call -> get(call[1], "getMethodName"));
    return calls;
  }

  /** A provider that uses a registry has the registry's URL, with its own inside. */
  private static Object serviceUrl(Object[] call) throws Exception {
    Object url = get(call[0], "getUrl");
    Object inner = get(url, "getAttribute", "export");
    if (inner == null) inner = get(url, "getParameterAndDecoded", "export");
    if (inner == null || inner.equals("")) return url;
    return inner instanceof String ? get(url, "valueOf", (String) inner) : inner;
  }

  private interface Part {
    Object of(Object[] call) throws Exception;
  }

  /** The whole part must equal the text, in which only `*` is special. */
  private void require(String wanted, Part part) {
    if (wanted == null) return;
    Pattern pattern = Pattern.compile(Pattern.quote(wanted).replace("*", "\\E.*\\Q"), Pattern.DOTALL);
    tests.add(
        call -> {
          Object value = part.of(call);
          return value != null && pattern.matcher(value.toString()).matches();
        });
  }

  /** Null when the object has no such method. */
  private static Object get(Object object, String name, String... arguments) throws Exception {
    Class<?>[] types = new Class<?>[arguments.length];
    Arrays.fill(types, String.class);
    try {
      Method method = object.getClass().getMethod(name, types);
      method.setAccessible(true);
      return method.invoke(object, (Object[]) arguments);
    } catch (NoSuchMethodException absent) {
      return null;
    }
  }
}
