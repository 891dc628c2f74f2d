package squall;

import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;

/**
 * Inserts a {@link Prologue} into methods of a class file (JVMS 4.1). It decodes no instruction and loads no class, so
 * it does not depend on the class file's version.
 */
final class ClassPatcher {
  /** The magic number and the version. */
  private static final int HEADER_BYTES = 8;

  private ClassPatcher() {}

  /** `hookIds` maps each method to patch to the id that its prologue passes to {@link Hook#enter}. */
  static byte[] patchClass(byte[] classFile, Map<Method, Integer> hookIds) throws IOException {
    Map<String, Method> pendingMethods = new HashMap<>();
    for (Method method : hookIds.keySet()) {
      pendingMethods.put(method.getName() + Prologue.getDescriptor(method.getReturnType(), method.getParameterTypes()), method);
    }
    ByteBuffer input = ByteBuffer.wrap(classFile);
    ByteWriter output = new ByteWriter().putBytes(readBytes(input, HEADER_BYTES));
    ConstantPool pool = new ConstantPool(input);
    // access_flags, this_class and super_class, then the interfaces.
    ByteWriter body = new ByteWriter().putBytes(readBytes(input, 6));
    body.putBytes(readBytes(input, 2 * body.copyShort(input)));
    // The fields, then the methods. They have the same layout, and a field's descriptor never equals a method's.
    for (int table = 0; table < 2; table++) {
      for (int memberCount = body.copyShort(input); memberCount > 0; memberCount--) {
        body.copyShort(input); // access_flags
        Method method = pendingMethods.remove(pool.getString(body.copyShort(input)) + pool.getString(body.copyShort(input)));
        for (int attributeCount = body.copyShort(input); attributeCount > 0; attributeCount--) {
          boolean isCode = pool.getString(body.copyShort(input)).equals("Code");
          byte[] attribute = readBytes(input, input.getInt());
          if (method != null && isCode) {
            attribute = CodePatcher.prependCode(attribute, Prologue.generateCode(method, hookIds.get(method), pool), pool);
          }
          body.putBlock(attribute);
        }
      }
    }
    if (!pendingMethods.isEmpty()) throw new IOException("the class file lacks the methods " + pendingMethods.keySet());
    pool.writeTo(output);
    return output.putBytes(body.toByteArray()).putBytes(readBytes(input, input.remaining())).toByteArray();
  }

  static byte[] readBytes(ByteBuffer input, int byteCount) {
    byte[] bytes = new byte[byteCount];
    input.get(bytes);
    return bytes;
  }
}
