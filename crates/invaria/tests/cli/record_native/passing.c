/* Every way in which an argument or a result travels. */
#include <stdbool.h>
#include <stdio.h>

#define KEEP __attribute__((noinline))

struct mixed { double weight; int count; short tag; };
struct large { long a, b, c; };
struct __attribute__((packed)) packed { char tag; int value; };
struct flags { unsigned low : 3; int sign : 4; bool on : 1; };
enum colour { RED = -1, GREEN, BLUE = 200 };

KEEP long many(char a, short b, int c, long d, unsigned e, unsigned long f, int g, long h) {
    return a + b + c + d + e + (f > 0) + g + h;
}
KEEP double reals(float x, int n, double y, long double z) { return x * n + y + z; }
KEEP long double widen(long double z) { return 2 * z; }
KEEP struct mixed swap(struct mixed m, int by) { return (struct mixed){m.count + by, m.weight, m.tag}; }
KEEP struct large grow(int by, struct large l, int more) { return (struct large){l.a + by, l.b, l.c + more}; }
KEEP int unpack(struct packed p, int add) { return p.tag + p.value + add; }
KEEP int bits(struct flags f) { return f.low + f.sign + f.on; }
KEEP enum colour next(enum colour c) { return c == RED ? BLUE : 7; }
KEEP __int128 square(long n) { return (__int128)n * n; }
KEEP int tiny(int n) { return n; }
KEEP int changed(int n) { n *= 2; return n + 1; }
KEEP int tail(int n) { return changed(n + 1); }
KEEP int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

int main(int argc, char **argv) {
    (void)argv;
    printf("%ld ", many(-argc, -2, 3, -4, 4000000000u, -1ul, 7, 8));
    printf("%g %Lg ", reals(0.5f * argc, 3, 0.25, 2), widen(-1.5 * argc));
    printf("%g ", swap((struct mixed){2.5, 4, -3}, argc).weight);
    printf("%ld ", grow(argc, (struct large){10, 20, 30}, 2).c);
    printf("%d %d ", unpack((struct packed){5, 600}, argc), bits((struct flags){5, -3, argc}));
    printf("%d %d ", next(-argc), next(argc - 1));
    printf("%d ", (int)(square((long)argc << 40) >> 79));
    printf("%d %d %d\n", tiny(argc), tail(argc), factorial(argc + 2));
    return 0;
}
