package squall;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Writes the big-endian values of a class file. */
final class ByteWriter extends ByteArrayOutputStream {
  ByteWriter putByte(int value) {
    write(value);
    return this;
  }

  /** Throws if `value` does not fit in 16 bits: a truncated index or offset would describe another program. */
  ByteWriter putShort(int value) {
    if (value > 0xffff) throw new IllegalArgumentException("an index or offset of " + value + " exceeds the class file limit of 65535");
    return putByte(value >>> 8).putByte(value);
  }

  /** Copies one unsigned 16-bit value from `input`, and returns it. */
  int copyShort(ByteBuffer input) {
    int value = input.getChar();
    putShort(value);
    return value;
  }

  ByteWriter putInt(int value) {
    return putShort(value >>> 16).putShort(value & 0xffff);
  }

  ByteWriter putBytes(byte[] bytes) {
    write(bytes, 0, bytes.length);
    return this;
  }

  /** Writes the 32-bit length of `bytes`, then `bytes`. */
  ByteWriter putBlock(byte[] bytes) {
    return putInt(bytes.length).putBytes(bytes);
  }

  /** Writes the 16-bit length of `value`, then `value` in modified UTF-8. */
  ByteWriter putString(String value) throws IOException {
    new DataOutputStream(this).writeUTF(value);
    return this;
  }
}
