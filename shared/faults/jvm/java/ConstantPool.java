package squall;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;

/** A class file's constant pool (JVMS 4.4). Entries are only appended, so every existing index stays valid. */
final class ConstantPool {
  private static final int UTF8 = 1, INTEGER = 3, LONG = 5, DOUBLE = 6, CLASS = 7, FIELD = 9, METHOD = 10, NAME_AND_TYPE = 12;
  /** By tag, the size in bytes of an entry's body. 0 for a variable size or an unassigned tag. */
  private static final int[] BODY_SIZES = {0, 0, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};

  private final ByteWriter entries = new ByteWriter();
  private final String[] strings;
  private final Map<ByteBuffer, Integer> appendedIndexes = new HashMap<>();
  private int entryCount;

  /** Consumes the pool from `input`, which must be at `constant_pool_count`. */
  ConstantPool(ByteBuffer input) throws IOException {
    entryCount = input.getChar();
    strings = new String[entryCount];
    int startOffset = input.position();
    for (int index = 1; index < entryCount; index++) {
      int tag = input.get() & 0xff;
      int bodySize = tag < BODY_SIZES.length ? BODY_SIZES[tag] : 0;
      if (tag == UTF8) {
        bodySize = 2 + input.getChar(input.position());
        strings[index] = new DataInputStream(new ByteArrayInputStream(input.array(), input.position(), bodySize)).readUTF();
      }
      if (bodySize == 0) throw new IOException("constant pool entry " + index + " has the unknown tag " + tag);
      input.position(input.position() + bodySize);
      if (tag == LONG || tag == DOUBLE) index++;
    }
    entries.write(input.array(), startOffset, input.position() - startOffset);
  }

  String getString(int index) {
    return strings[index];
  }

  int addString(String value) throws IOException {
    return addEntry(new ByteWriter().putByte(UTF8).putString(value));
  }

  int addInteger(int value) {
    return addEntry(new ByteWriter().putByte(INTEGER).putInt(value));
  }

  int addClass(Class<?> type) throws IOException {
    return addEntry(new ByteWriter().putByte(CLASS).putShort(addString(type.getName().replace('.', '/'))));
  }

  int addField(Class<?> owner, String name, String descriptor) throws IOException {
    return addMember(FIELD, owner, name, descriptor);
  }

  int addMethod(Class<?> owner, String name, String descriptor) throws IOException {
    return addMember(METHOD, owner, name, descriptor);
  }

  private int addMember(int tag, Class<?> owner, String name, String descriptor) throws IOException {
    int nameAndType = addEntry(new ByteWriter().putByte(NAME_AND_TYPE).putShort(addString(name)).putShort(addString(descriptor)));
    return addEntry(new ByteWriter().putByte(tag).putShort(addClass(owner)).putShort(nameAndType));
  }

  private int addEntry(ByteWriter entry) {
    ByteBuffer key = ByteBuffer.wrap(entry.toByteArray());
    if (appendedIndexes.putIfAbsent(key, entryCount) != null) return appendedIndexes.get(key);
    entries.putBytes(key.array());
    return entryCount++;
  }

  void writeTo(ByteWriter output) {
    output.putShort(entryCount).putBytes(entries.toByteArray());
  }
}
