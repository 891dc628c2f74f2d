package squall;

interface Effect {
  void begin() throws Exception;

  /** Called many times a second. */
  void keep() throws Exception;

  /** Whole numbers, as `name=value` with spaces between. */
  String figures();

  /** Called until it answers that the JVM is as it was. */
  boolean end() throws Exception;
}
