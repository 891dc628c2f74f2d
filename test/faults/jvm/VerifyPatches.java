package squall;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.Map;
import java.util.jar.JarFile;

/**
 * Patches every method of every class in the jars that its arguments name, and has the JVM's verifier check the result.
 * It prints one line for each class that fails, then the number of verified methods.
 */
public class VerifyPatches {
  private static final ClassLoader ORIGINALS = VerifyPatches.class.getClassLoader();

  /** Maps each method with code to an arbitrary hook id. Listing the methods links the class, which verifies it. */
  static Map<Method, Integer> getHookIds(Class<?> type) {
    Map<Method, Integer> hookIds = new HashMap<>();
    for (Method method : type.getDeclaredMethods()) {
      // Synthetic methods are never hooked. Some are not in the class file: the JVM adds them to Flight Recorder events.
      boolean hasCode = (method.getModifiers() & (Modifier.ABSTRACT | Modifier.NATIVE)) == 0;
      if (hasCode && !method.isSynthetic()) hookIds.put(method, hookIds.size());
    }
    return hookIds;
  }

  static class PatchingLoader extends ClassLoader {
    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
      Class<?> original = ORIGINALS.loadClass(name);
      if (original.getClassLoader() != ORIGINALS || original.getModule().isNamed()) return original;
      if (findLoadedClass(name) instanceof Class<?> loaded) return loaded;
      try (InputStream input = ORIGINALS.getResourceAsStream(name.replace('.', '/') + ".class")) {
        byte[] classFile = input.readAllBytes();
        if (isLinkable(name)) classFile = ClassPatcher.patchClass(classFile, getHookIds(original));
        return defineClass(name, classFile, 0, classFile.length);
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    }
  }

  /** False when the unpatched class needs an optional dependency that is absent. */
  static boolean isLinkable(String name) {
    try {
      getHookIds(ORIGINALS.loadClass(name));
      return true;
    } catch (ClassNotFoundException | LinkageError incomplete) {
      return false;
    }
  }

  public static void main(String[] jarPaths) throws Exception {
    ClassLoader loader = new PatchingLoader();
    int methodCount = 0;
    for (String jarPath : jarPaths) {
      try (JarFile jar = new JarFile(jarPath)) {
        for (String entry : jar.stream().map(Object::toString).filter(path -> path.matches("[\\w/$]+\\.class")).toList()) {
          String name = entry.replaceFirst("\\.class$", "").replace('/', '.');
          try {
            if (isLinkable(name)) methodCount += getHookIds(loader.loadClass(name)).size();
          } catch (LinkageError | RuntimeException error) {
            System.out.println(name + ": " + error.toString().lines().findFirst().orElseThrow());
          }
        }
      }
    }
    System.out.println(methodCount);
  }
}
