package squall;

import java.io.IOException;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;

/**
 * Generates the bytecode that is inserted at the start of a method:
 *
 * <pre>
 * Object result = Hook.enter(hookId, new Object[] {this, arguments...});
 * if (result != Hook.PROCEED) return (ReturnType) result;
 * </pre>
 *
 * It uses no local variable. Its only branch target is its last instruction, where the stack holds one Object.
 */
final class Prologue {
  /** The hook id, the array twice, an index and a long or double. */
  static final int MAX_STACK = 6;

  private static final int SIPUSH = 0x11, LDC_W = 0x13, ILOAD = 0x15, AASTORE = 0x53, POP = 0x57, DUP = 0x59, IF_ACMPEQ = 0xa5;
  private static final int IRETURN = 0xac, GETSTATIC = 0xb2, INVOKEVIRTUAL = 0xb6, INVOKESTATIC = 0xb8, ANEWARRAY = 0xbd, CHECKCAST = 0xc0;
  private static final int BRANCH_BYTES = 3;

  private Prologue() {}

  static byte[] generateCode(Method method, int hookId, ConstantPool pool) throws IOException {
    ByteWriter code = new ByteWriter().putByte(LDC_W).putShort(pool.addInteger(hookId));
    code.putByte(SIPUSH).putShort(1 + method.getParameterCount()).putByte(ANEWARRAY).putShort(pool.addClass(Object.class));
    int slot = Modifier.isStatic(method.getModifiers()) ? 0 : storeElement(code, 0, Object.class, 0, pool);
    int index = 1;
    for (Class<?> type : method.getParameterTypes()) slot = storeElement(code, index++, type, slot, pool);
    code.putByte(INVOKESTATIC).putShort(pool.addMethod(Hook.class, "enter", getDescriptor(Object.class, int.class, Object[].class)));
    code.putByte(DUP).putByte(GETSTATIC).putShort(pool.addField(Hook.class, "PROCEED", "Ljava/lang/Object;"));
    byte[] earlyReturn = generateReturn(method.getReturnType(), pool);
    code.putByte(IF_ACMPEQ).putShort(BRANCH_BYTES + earlyReturn.length).putBytes(earlyReturn).putByte(POP);
    // The operands of tableswitch and lookupswitch are aligned to 4 bytes from the method's start. Opcode 0 is nop.
    return new ByteWriter().putBytes(new byte[-code.size() & 3]).putBytes(code.toByteArray()).toByteArray();
  }

  /** Boxes the local variable in `slot` into element `index` of the array on the stack. Returns the next slot. */
  private static int storeElement(ByteWriter code, int index, Class<?> type, int slot, ConstantPool pool) throws IOException {
    code.putByte(DUP).putByte(SIPUSH).putShort(index).putByte(ILOAD + getOpcodeOffset(type)).putByte(slot);
    Class<?> boxed = getBoxedType(type);
    if (type.isPrimitive()) code.putByte(INVOKESTATIC).putShort(pool.addMethod(boxed, "valueOf", getDescriptor(boxed, type)));
    code.putByte(AASTORE);
    return slot + (type == long.class || type == double.class ? 2 : 1);
  }

  private static byte[] generateReturn(Class<?> type, ConstantPool pool) throws IOException {
    ByteWriter code = new ByteWriter();
    if (type != void.class) {
      Class<?> boxed = getBoxedType(type);
      code.putByte(CHECKCAST).putShort(pool.addClass(boxed));
      if (type.isPrimitive()) code.putByte(INVOKEVIRTUAL).putShort(pool.addMethod(boxed, type.getName() + "Value", getDescriptor(type)));
    }
    return code.putByte(IRETURN + getOpcodeOffset(type)).toByteArray();
  }

  /** Load and return opcodes are numbered in the order int, long, float, double, reference, void. */
  private static int getOpcodeOffset(Class<?> type) {
    if (!type.isPrimitive()) return 4;
    return type == long.class ? 1 : type == float.class ? 2 : type == double.class ? 3 : type == void.class ? 5 : 0;
  }

  static Class<?> getBoxedType(Class<?> type) {
    return MethodType.methodType(type).wrap().returnType();
  }

  static String getDescriptor(Class<?> returnType, Class<?>... parameterTypes) {
    return MethodType.methodType(returnType, parameterTypes).toMethodDescriptorString();
  }
}
