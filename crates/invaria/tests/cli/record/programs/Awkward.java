import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.TreeSet;
import java.util.function.IntUnaryOperator;

/** Does what a recorder might disturb, and prints what it sees. */
public class Awkward {
    static int ticks;

    record Node(int value, Node next) {}

    enum Colour { RED, GREEN }

    interface Sized {
        default int twice(int n) {
            return 2 * n;
        }
    }

    static class Loud extends ArrayList<Integer> implements Sized {
        private static final long serialVersionUID = 1;

        static <T> T noise(T result) {
            System.out.println("a method was called");
            return result;
        }

        @Override public int size() { return noise(0); }
        @Override public int hashCode() { return noise(0); }
        @Override public boolean equals(Object other) { return noise(false); }
        @Override public String toString() { return noise(""); }
        @Override public Object[] toArray() { return noise(new Object[0]); }
        @Override public Iterator<Integer> iterator() { return noise(null); }
    }

    static class Base {
        Base(Object part) {
            if (part == null) {
                throw new IllegalArgumentException();
            }
        }
    }

    class Inner extends Base {
        final int depth;

        Inner(int depth) {
            super(depth < 0 ? null : new StringBuilder(depth > 1 ? "deep" : "flat"));
            this.depth = depth + ticks;
        }

        Inner() {
            this(1);
        }
    }

    static int length(Node node) {
        return node == null ? 0 : 1 + length(node.next());
    }

    static boolean describe(Object shape) {
        return shape instanceof Node;
    }

    static synchronized void tick() {
        ticks++;
    }

    static long square(long x) {
        return x * x;
    }

    static void squares() {
        for (int x = 0; x < 50; x++) {
            square(x);
        }
    }

    static double choose(int key, double weight, Colour colour, char letter) {
        do {
            switch (key) {
                case 1: case 2: case 3: weight += letter; break;
                case 4: return -weight;
                default: weight /= 2;
            }
            switch (key * 1000) {
                case 2000: weight++; break;
                case 90000: return weight;
                default:
            }
        } while (--key > colour.ordinal());
        try {
            synchronized (Awkward.class) {
                return weight;
            }
        } finally {
            tick();
        }
    }

    static int endless(int n) {
        return endless(n + 1) + 1;
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 0) {
            squares();
            Runtime.getRuntime().halt(0);
        }
        Awkward outer = new Awkward();
        int offset = outer.new Inner().depth + outer.new Inner(2).depth;
        try {
            outer.new Inner(-1);
        } catch (IllegalArgumentException refused) {
            System.out.println("refused");
        }
        IntUnaryOperator shifted = n -> new Loud().twice(n) + offset;
        TreeSet<Integer> ordered = new TreeSet<>((a, b) -> Loud.noise(a - b));
        ordered.addAll(List.of(1, 2, 3));
        Node chain = new Node(1, new Node(2, null));
        for (Object shape : new Object[] {chain, new Loud(), Collections.unmodifiableList(new Loud()), ordered.headSet(3)}) {
            System.out.println(describe(shape));
        }
        System.out.println(length(chain) + " " + shifted.applyAsInt(4) + " " + choose(3, 0.5, Colour.RED, 'a'));

        Thread other = new Thread(Awkward::squares);
        other.start();
        Thread.currentThread().interrupt();
        squares();
        System.out.println(Thread.interrupted());
        other.join();
        new ProcessBuilder(System.getProperty("java.home") + "/bin/java", "Awkward", "child").start().waitFor();
        try {
            endless(0);
        } catch (StackOverflowError full) {
            System.out.println("full");
        }
        length(chain);
        throw new IllegalStateException("the end");
    }
}
