import java.util.Random;

/** A bounded queue and a little arithmetic: {@code javac -g Ring.java && invaria record -- java Ring}. */
public final class Ring {
    private final int[] items;
    private final int capacity;
    private int first;
    private int size;

    Ring(int capacity) {
        this.items = new int[capacity];
        this.capacity = capacity;
    }

    void add(int item) {
        if (size == capacity) {
            throw new IllegalStateException("the queue is full");
        }
        items[(first + size++) % capacity] = item;
    }

    int remove() {
        if (size == 0) {
            throw new IllegalStateException("the queue is empty");
        }
        int item = items[first];
        first = (first + 1) % capacity;
        size--;
        return item;
    }

    static long area(int w, int h) {
        return (long) w * h;
    }

    static int triangle(int n) {
        int total = 0;
        for (int i = 0; i < n; i++) {
            total += i + 1;
        }
        return total;
    }

    public static void main(String[] arguments) {
        Random chance = new Random(1);
        for (int round = 0; round < 60; round++) {
            Ring ring = new Ring(1 + chance.nextInt(12));
            for (int step = 0; step < 30; step++) {
                try {
                    if (chance.nextInt(10) < 6) {
                        ring.add(chance.nextInt(1000) - 500);
                    } else {
                        ring.remove();
                    }
                } catch (IllegalStateException refused) {
                    continue;
                }
            }
            area(1 + chance.nextInt(90), 1 + chance.nextInt(90));
            triangle(chance.nextInt(30));
        }
        System.out.println("done");
    }
}
