/** Makes the virtual machine take many a SIGSEGV of its own; with an argument, a real one too. */
public class Faults {
  static int length(String text) { return text.length(); }
  static int descend(int depth) { return descend(depth + 1) + 1; }

  public static void main(String[] arguments) throws Exception {
    int caught = 0;
    for (int index = 0; index < 200000; ++index) {
      try { length(index % 1000 == 0 ? null : "hat"); } catch (NullPointerException e) { ++caught; }
    }
    try { descend(0); } catch (StackOverflowError e) { ++caught; }
    System.out.println("caught " + caught);
    if (arguments.length == 0) return;
    java.lang.reflect.Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
    field.setAccessible(true);
    ((sun.misc.Unsafe) field.get(null)).putInt(0, 1);
  }
}
