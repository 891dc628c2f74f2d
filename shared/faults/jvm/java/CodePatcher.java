package squall;

import java.io.IOException;
import java.nio.ByteBuffer;

/** Prepends a {@link Prologue} to a Code attribute (JVMS 4.7.3). Branches are relative, so only the tables' offsets move. */
final class CodePatcher {
  private static final int SAME_LOCALS_1_STACK_ITEM = 64, FIRST_RESERVED = 128, SAME_LOCALS_1_STACK_ITEM_EXTENDED = 247;
  private static final int SAME_EXTENDED = 251, FULL = 255;
  private static final int ITEM_OBJECT = 7, ITEM_UNINITIALIZED = 8;

  private CodePatcher() {}

  static byte[] prependCode(byte[] attribute, byte[] prologue, ConstantPool pool) throws IOException {
    int shift = prologue.length;
    ByteBuffer input = ByteBuffer.wrap(attribute);
    ByteWriter output = new ByteWriter().putShort(Math.max(input.getChar(), Prologue.MAX_STACK));
    output.copyShort(input); // max_locals
    byte[] code = ClassPatcher.readBytes(input, input.getInt());
    // code_length has 32 bits, but its limit is 65535.
    output.putShort(0).putShort(shift + code.length).putBytes(prologue).putBytes(code);
    for (int handlerCount = output.copyShort(input); handlerCount > 0; handlerCount--) {
      // start_pc, end_pc, handler_pc and catch_type. No handler covers the prologue, so its exception reaches the caller.
      output.putShort(input.getChar() + shift).putShort(input.getChar() + shift).putShort(input.getChar() + shift);
      output.copyShort(input);
    }
    ByteWriter debugTables = new ByteWriter();
    int debugTableCount = 0;
    ByteBuffer stackMap = ByteBuffer.allocate(2);
    for (int attributeCount = input.getChar(); attributeCount > 0; attributeCount--) {
      int nameIndex = input.getChar();
      String name = pool.getString(nameIndex);
      ByteBuffer table = ByteBuffer.wrap(ClassPatcher.readBytes(input, input.getInt()));
      if (name.equals("StackMapTable")) stackMap = table;
      // Other attributes, such as type annotations, may hold offsets and do not affect execution. They are dropped.
      if (!name.matches("(LineNumber|LocalVariable|LocalVariableType)Table")) continue;
      debugTables.putShort(nameIndex).putBlock(shiftDebugTable(table, !name.equals("LineNumberTable"), shift));
      debugTableCount++;
    }
    output.putShort(debugTableCount + 1).putBytes(debugTables.toByteArray());
    return output.putShort(pool.addString("StackMapTable")).putBlock(shiftStackMap(stackMap, shift, pool)).toByteArray();
  }

  /** An entry that starts at offset 0 is extended over the prologue, so that stack traces show the method's first line. */
  private static byte[] shiftDebugTable(ByteBuffer input, boolean isVariableTable, int shift) {
    ByteWriter output = new ByteWriter();
    for (int entryCount = output.copyShort(input); entryCount > 0; entryCount--) {
      int startOffset = input.getChar();
      output.putShort(startOffset == 0 ? 0 : startOffset + shift);
      if (isVariableTable) output.putShort(input.getChar() + (startOffset == 0 ? shift : 0));
      output.putBytes(ClassPatcher.readBytes(input, isVariableTable ? 6 : 2));
    }
    return output.toByteArray();
  }

  /**
   * Adds a frame for the prologue's last byte (JVMS 4.7.4). The next frame's offset_delta counts from the byte after
   * that, which is the original offset 0, so every delta stays the same.
   */
  private static byte[] shiftStackMap(ByteBuffer input, int shift, ConstantPool pool) throws IOException {
    ByteWriter output = new ByteWriter().putShort(input.getChar() + 1);
    output.putByte(SAME_LOCALS_1_STACK_ITEM_EXTENDED).putShort(shift - 1).putByte(ITEM_OBJECT).putShort(pool.addClass(Object.class));
    while (input.hasRemaining()) {
      int frameType = input.get() & 0xff;
      output.putByte(frameType);
      if (frameType < FIRST_RESERVED) {
        copyTypes(input, output, frameType < SAME_LOCALS_1_STACK_ITEM ? 0 : 1, shift);
        continue;
      }
      if (frameType < SAME_LOCALS_1_STACK_ITEM_EXTENDED) throw new IOException("a stack map frame has the unknown type " + frameType);
      output.copyShort(input); // offset_delta
      if (frameType == FULL) {
        copyTypes(input, output, output.copyShort(input), shift);
        copyTypes(input, output, output.copyShort(input), shift);
      } else {
        copyTypes(input, output, frameType == SAME_LOCALS_1_STACK_ITEM_EXTENDED ? 1 : Math.max(0, frameType - SAME_EXTENDED), shift);
      }
    }
    return output.toByteArray();
  }

  /** Copies `typeCount` verification types. An uninitialized type holds the absolute offset of its `new` instruction. */
  private static void copyTypes(ByteBuffer input, ByteWriter output, int typeCount, int shift) {
    for (int index = 0; index < typeCount; index++) {
      int tag = input.get();
      output.putByte(tag);
      if (tag == ITEM_OBJECT) output.copyShort(input);
      if (tag == ITEM_UNINITIALIZED) output.putShort(input.getChar() + shift);
    }
  }
}
