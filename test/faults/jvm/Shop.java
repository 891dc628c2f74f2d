import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/** The application under test. GET /NAME runs one action and answers with its time in ms and what came of it. */
public class Shop {
  static final Map<String, Callable<Object>> ACTIONS = new ConcurrentHashMap<>();
  static final List<byte[]> LEAK = new ArrayList<>();
  static volatile byte[] lastAllocation;
  static volatile Class<?> isolatedClass;

  interface Stock {
    String name(String[] codes) throws IOException;
  }

  interface Labeled {
    default String getLabel() {
      return "plain";
    }
  }

  /** One method for each way that a value is loaded and returned. */
  static class Types implements Labeled {
    long getLong(double weight, long count, int code) {
      return count;
    }

    static double getDouble(float weight, boolean isNet, char unit) {
      return weight;
    }

    float getFloat(byte code, short count) {
      return count;
    }

    char getChar() {
      return 'a';
    }

    synchronized Thread.State getEnum() {
      return Thread.State.NEW;
    }

    void addOrder(List<String> orders) {
      orders.add("tea");
    }
  }

  static class Shelf implements Stock {
    public String name(String[] codes) throws IOException {
      return "tea";
    }
  }

  /** Its static initializer fails, after which the JVM refuses to redefine it. */
  static class BrokenShelf extends Shelf {
    static final int CAPACITY = Integer.parseInt("many");

    public String name(String[] codes) {
      return "nothing";
    }
  }

  public static class Late {
    public static boolean isOpen() {
      return true;
    }
  }

  static int price() {
    return price(6);
  }

  static int price(long count) {
    return (int) count * 7;
  }

  /** A patched method allocates an array of its arguments on each call, and the original allocates nothing. */
  static boolean isPricePatched() {
    com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    long threadId = Thread.currentThread().getId();
    long initialBytes = threads.getThreadAllocatedBytes(threadId);
    int callCount = 10_000;
    for (int index = 0; index < callCount; index++) price();
    return threads.getThreadAllocatedBytes(threadId) - initialBytes >= 16 * callCount;
  }

  /** Stands for an application's background thread: it allocates short-lived objects, and dies of an OutOfMemoryError. */
  static void allocateForever() {
    while (true) {
      lastAllocation = new byte[16 << 10];
      LockSupport.parkNanos(100_000);
    }
  }

  /** Loads Late as an OSGi container would: only java.* is delegated to the boot class loader. */
  static Class<?> loadIsolatedClass(URL[] classPath) throws ClassNotFoundException {
    return new URLClassLoader(classPath, null) {
      @Override
      protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        return name.startsWith("java.") ? super.loadClass(name, resolve) : findClass(name);
      }
    }.loadClass("Shop$Late");
  }

  public static void main(String[] args) throws IOException {
    Stock stock = new Shelf();
    ACTIONS.put("price", Shop::price);
    ACTIONS.put("name", () -> stock.name(new String[0]));
    ACTIONS.put("late", () -> Late.isOpen());
    URL[] classPath = {Shop.class.getProtectionDomain().getCodeSource().getLocation()};
    ClassLoader second = new URLClassLoader(classPath, null);
    ACTIONS.put("late-twin", () -> second.loadClass("Shop$Late").getMethod("isOpen").invoke(null));
    ACTIONS.put("late-isolated", () -> {
      if (isolatedClass == null) isolatedClass = loadIsolatedClass(classPath);
      return isolatedClass.getMethod("isOpen").invoke(null);
    });
    ACTIONS.put("name-broken", () -> new BrokenShelf().name(new String[0]));
    Stock lambda = codes -> "coffee";
    ACTIONS.put("name-lambda", () -> lambda.name(new String[0]));
    ACTIONS.put("patched", Shop::isPricePatched);
    ACTIONS.put("cardinality", () -> new BitSet().cardinality());
    Types types = new Types();
    ACTIONS.put("getLong", () -> types.getLong(0.5, 1, 2));
    ACTIONS.put("getDouble", () -> Types.getDouble(1, true, 'g'));
    ACTIONS.put("getFloat", () -> types.getFloat((byte) 0, (short) 1));
    ACTIONS.put("getChar", types::getChar);
    ACTIONS.put("getEnum", types::getEnum);
    ACTIONS.put("getLabel", types::getLabel);
    ACTIONS.put("addOrder", () -> {
      List<String> orders = new ArrayList<>();
      types.addOrder(orders);
      return orders;
    });
    Thread allocator = new Thread(Shop::allocateForever, "allocator");
    ACTIONS.put("allocator", () -> {
      if (allocator.getState() == Thread.State.NEW) allocator.start();
      return allocator.isAlive();
    });
    ACTIONS.put("leak", () -> LEAK.add(new byte[30 << 20]));
    ACTIONS.put("heap", () -> (Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory()) >> 20);
    ACTIONS.put("collections", () -> ManagementFactory.getGarbageCollectorMXBeans().stream()
        .filter(one -> one.getName().matches(".*(Old|MarkSweep).*"))
        .mapToLong(GarbageCollectorMXBean::getCollectionCount).sum());
    HttpServer server = HttpServer.create(new InetSocketAddress(8080), 0);
    server.setExecutor(Executors.newCachedThreadPool());
    server.createContext("/", exchange -> {
      long startedAt = System.nanoTime();
      Object result;
      try {
        result = ACTIONS.get(exchange.getRequestURI().getPath().substring(1)).call();
      } catch (Throwable thrown) {
        result = thrown;
      }
      byte[] body = ((System.nanoTime() - startedAt) / 1_000_000 + " " + result).getBytes("UTF-8");
      exchange.sendResponseHeaders(200, body.length);
      exchange.getResponseBody().write(body);
      exchange.close();
    });
    server.start();
  }
}
