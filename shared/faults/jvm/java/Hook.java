package squall;

import java.lang.reflect.Method;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** What every {@link Prologue} calls. It is public because the application's classes link to it. */
public final class Hook {
  /** The result of {@link #enter} that lets the method's own code run. */
  public static final Object PROCEED = new Object();

  /** Set while a thread runs the fault's own code, which no hook may intercept. */
  static final ThreadLocal<Boolean> BUSY = new ThreadLocal<>();

  private static final Map<Integer, Hook> HOOKS = new ConcurrentHashMap<>();
  private static final AtomicInteger LAST_ID = new AtomicInteger();

  private final Action action;
  private final Method method;

  private Hook(Action action, Method method) {
    this.action = action;
    this.method = method;
  }

  static int registerHook(Action action, Method method) {
    int hookId = LAST_ID.incrementAndGet();
    HOOKS.put(hookId, new Hook(action, method));
    return hookId;
  }

  static void unregisterHooks(Action action) {
    HOOKS.values().removeIf(hook -> hook.action == action);
  }

  /** `call` is the receiver, then the arguments. */
  public static Object enter(int hookId, Object[] call) throws Throwable {
    // Checked first, because the methods of HOOKS may have hooks themselves.
    if (BUSY.get() != null) return PROCEED;
    BUSY.set(true);
    try {
      Hook hook = HOOKS.get(hookId);
      return hook == null ? PROCEED : hook.runAction(call);
    } finally {
      BUSY.remove();
    }
  }

  private Object runAction(Object[] call) throws Throwable {
    Object result = null;
    try {
      result = action.enter(method, call);
      return result;
    } finally {
      // After a return or an exception, the method's remaining hooks never see the call.
      if (result != PROCEED) {
        for (Hook other : HOOKS.values()) {
          if (other.action.priority < action.priority && other.method.equals(method)) other.action.recordPreemptedCall(call);
        }
      }
    }
  }
}
