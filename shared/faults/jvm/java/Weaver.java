package squall;

import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.lang.reflect.Method;
import java.security.ProtectionDomain;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * One fault's class file transformer. A retransformation starts from the original class file and applies every
 * registered transformer, so concurrent faults, and other agents, keep their own changes.
 */
final class Weaver implements ClassFileTransformer {
  /** That of the first attach. Each instance that ever had a transformer stays registered with the JVM. */
  private static Instrumentation instrumentation;

  private static long lastSequenceNumber;

  /** Transformers run in this order, and each inserts its prologue before those of the earlier ones. */
  final long sequenceNumber;

  private final Map<Class<?>, Map<Method, Integer>> hookIdsByClass = new ConcurrentHashMap<>();
  private volatile Class<?> lastPatchedClass;
  private volatile Exception patchError;

  Weaver(Instrumentation attached) {
    synchronized (Weaver.class) {
      if (instrumentation == null) instrumentation = attached;
      instrumentation.addTransformer(this, true);
      sequenceNumber = ++lastSequenceNumber;
    }
  }

  /** Inserts a prologue into each method in `hookIds`, which `type` declares, or throws. */
  void installHooks(Class<?> type, Map<Method, Integer> hookIds) throws Unfit {
    requireHookAccess(type);
    synchronized (Weaver.class) {
      hookIdsByClass.put(type, hookIds);
      try {
        instrumentation.retransformClasses(type);
      } catch (UnmodifiableClassException | RuntimeException | LinkageError | InternalError rejected) {
        hookIdsByClass.remove(type);
        if (isInitializationFailure(rejected)) return;
        throw new Unfit("the JVM rejected the change to " + type.getName() + " (" + rejected + "). Choose another class");
      }
      // The JVM ignores a transformer's exception, and keeps the class unchanged.
      if (lastPatchedClass != type) throw new Unfit("could not change " + type.getName() + " (" + patchError + "). Choose another method");
    }
  }

  /** Without access, each call to a patched method would throw NoClassDefFoundError. */
  private static void requireHookAccess(Class<?> type) throws Unfit {
    ClassLoader loader = type.getClassLoader();
    try {
      if (Class.forName(Hook.class.getName(), false, loader) == Hook.class) return;
    } catch (ClassNotFoundException | LinkageError hidden) {
      // Reported below.
    }
    String loaderName = loader == null ? "the boot class loader" : loader.getClass().getName();
    throw new Unfit(type.getName() + " is loaded by " + loaderName + ", which cannot load Squall's agent. Make it delegate squall.* to the boot class loader");
  }

  /** Returns whether every class has its original bytecode again. A later call retries the others. */
  boolean restoreClasses() {
    synchronized (Weaver.class) {
      instrumentation.removeTransformer(this);
      hookIdsByClass.keySet().removeIf(Weaver::restoreClass);
      return hookIdsByClass.isEmpty();
    }
  }

  private static boolean restoreClass(Class<?> type) {
    try {
      instrumentation.retransformClasses(type);
      return true;
    } catch (UnmodifiableClassException | RuntimeException | LinkageError | VirtualMachineError failure) {
      return isInitializationFailure(failure);
    }
  }

  /** HotSpot never redefines a class whose static initializer has failed. The application cannot use such a class either. */
  private static boolean isInitializationFailure(Throwable failure) {
    return String.valueOf(failure.getMessage()).endsWith("invalid class");
  }

  @Override
  public byte[] transform(ClassLoader loader, String name, Class<?> loaded, ProtectionDomain domain, byte[] classFile) {
    // Hooks are made only for loaded classes, so the application's own class loading is left alone.
    Map<Method, Integer> hookIds = loaded == null ? null : hookIdsByClass.get(loaded);
    if (hookIds == null) return null;
    try {
      byte[] patched = ClassPatcher.patchClass(classFile, hookIds);
      lastPatchedClass = loaded;
      return patched;
    } catch (IOException | RuntimeException error) {
      patchError = error;
      return null;
    }
  }
}
