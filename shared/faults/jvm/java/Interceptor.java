package squall;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;

/** Keeps a {@link Hook} on each chosen method, including those of classes that load during the fault. */
final class Interceptor implements Effect {
  private static final long RESCAN_NANOS = 1_000_000_000L;

  private final Agent agent;
  private final Calls calls;
  private final Action action;
  private final Set<Class<?>> scanned = Collections.newSetFromMap(new WeakHashMap<>());
  private Weaver weaver;
  private int types;
  private int methodCount;
  private long scannedAt;

  Interceptor(Agent agent) {
    this.agent = agent;
    calls = Calls.of(agent);
    action = new Action(agent, calls);
  }

  @Override
  public void begin() throws Exception {
    Hook.BUSY.set(true);
    weaver = new Weaver(agent.instrumentation);
    action.priority = weaver.sequenceNumber;
    scan();
  }

  @Override
  public void keep() throws Exception {
    if (System.nanoTime() - scannedAt > RESCAN_NANOS) scan();
  }

  private void scan() throws Exception {
    Unfit unfit = null;
    for (Class<?> type : agent.instrumentation.getAllLoadedClasses()) {
      if (!scanned.add(type) || !isSubtype(type) || !agent.instrumentation.isModifiableClass(type)) continue;
      types++;
      Map<Method, Integer> hookIds = new HashMap<>();
      for (Method method : methodsOf(type)) {
        try {
          action.check(method);
          hookIds.put(method, Hook.registerHook(action, method));
        } catch (Unfit reason) {
          unfit = reason;
        }
      }
      if (!hookIds.isEmpty()) weaver.installHooks(type, hookIds);
      methodCount += hookIds.size();
    }
    if (unfit != null && methodCount == 0) throw unfit;
    scannedAt = System.nanoTime();
  }

  private boolean isSubtype(Class<?> type) {
    if (type == null) return false;
    if (calls.types.contains(type.getName())) return true;
    if ("false".equals(agent.text("subtypes"))) return false;
    for (Class<?> parent : type.getInterfaces()) if (isSubtype(parent)) return true;
    return isSubtype(type.getSuperclass());
  }

  private List<Method> methodsOf(Class<?> type) {
    List<Method> methods = new ArrayList<>();
    // The JVM's foundations and the fault's own code are left alone.
    if (type.getName().matches("(java\\.lang|squall)\\..*")) return methods;
    // A lambda's class has a slash in its name. Java 8 reports it as modifiable, but cannot retransform it.
    if (type.getName().contains("/")) return methods;
    try {
      for (Method method : type.getDeclaredMethods()) {
        boolean hasCode = (method.getModifiers() & (Modifier.ABSTRACT | Modifier.NATIVE)) == 0;
        if (hasCode && !method.isSynthetic() && calls.covers(method)) methods.add(method);
      }
    } catch (LinkageError incomplete) {
      // A signature names a class that the application does not ship.
    }
    return methods;
  }

  @Override
  public String figures() {
    return "types=" + types + " methods=" + methodCount + " " + action.figures();
  }

  @Override
  public boolean end() {
    Hook.unregisterHooks(action);
    return weaver == null || weaver.restoreClasses();
  }
}
