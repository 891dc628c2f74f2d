package squall;

import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Optional;

/** Turns the user's text into what a method throws or returns. The text is only ever data. */
final class Values {
  private Values() {}

  private static String nameOf(Method method) {
    return method.getDeclaringClass().getName() + "." + method.getName();
  }

  /** An instance of the first of these classes that the loader has. */
  static Throwable thrown(String[] names, String message, ClassLoader loader) throws Unfit {
    for (String name : names) {
      try {
        Class<?> type = Class.forName(name, false, loader == null ? ClassLoader.getSystemClassLoader() : loader);
        if (!Throwable.class.isAssignableFrom(type)) throw new Unfit(name + " is not an exception");
        return (Throwable) type.getConstructor(String.class).newInstance(message);
      } catch (ClassNotFoundException absent) {
        continue;
      } catch (ReflectiveOperationException unusable) {
        throw new Unfit(name + " has no usable public constructor that takes a message. Choose another exception");
      }
    }
    throw new Unfit("the application has no class " + names[0] + ". Give the exception's full name");
  }

  static void checkThrown(Method method, Throwable thrown) throws Unfit {
    if (thrown instanceof RuntimeException || thrown instanceof Error) return;
    for (Class<?> declared : method.getExceptionTypes()) if (declared.isInstance(thrown)) return;
    throw new Unfit(
        nameOf(method) + " does not declare " + thrown.getClass().getName() + ". Choose one that it declares, or an unchecked one");
  }

  static Object returned(Method method, String text) throws Unfit {
    Class<?> type = method.getReturnType();
    String returns = nameOf(method) + " returns " + type.getTypeName();
    if (type == void.class && text != null) throw new Unfit(returns + ". Remove the value");
    if (type != void.class && text == null) throw new Unfit(returns + ". Give a value");
    if (text == null || (text.equals("null") && !type.isPrimitive())) return null;
    if (type.isAssignableFrom(String.class)) return text;
    try {
      Object value = parse(Prologue.getBoxedType(type), text.trim());
      if (value != null) return value;
    } catch (NumberFormatException unreadable) {
      // Reported below, as any other value that does not fit.
    }
    throw new Unfit(returns + ", which the value cannot be read as");
  }

  private static Object parse(Class<?> type, String text) {
    if (type == Boolean.class) return text.matches("(?i)true|false") ? Boolean.valueOf(text) : null;
    if (type == Character.class) return text.length() == 1 ? Character.valueOf(text.charAt(0)) : null;
    if (type == Byte.class) return Byte.valueOf(text);
    if (type == Short.class) return Short.valueOf(text);
    if (type == Integer.class) return Integer.valueOf(text);
    if (type == Long.class) return Long.valueOf(text);
    if (type == Float.class) return Float.valueOf(text);
    if (type == Double.class) return Double.valueOf(text);
    if (type == BigDecimal.class) return new BigDecimal(text);
    if (type == BigInteger.class) return new BigInteger(text);
    if (type == Optional.class) return text.equals("empty") ? Optional.empty() : null;
    if (type.isEnum()) for (Object one : type.getEnumConstants()) if (((Enum<?>) one).name().equals(text)) return one;
    return null;
  }
}
