package squall;

/** The fault cannot work in this JVM. The message is for the user. */
final class Unfit extends Exception {
  private static final long serialVersionUID = 1;

  Unfit(String message) {
    super(message);
  }
}
