/* Arrays in every kind of storage, and pointers that lead nowhere. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct point { int x, y; };
struct record { int id; int scores[3]; int rank; };
struct packet { int length; short data[]; };
struct node { int value; struct node *next; };
struct tree { int key; struct tree *left, *right; };

int table[4] = {1, 2, 3, 4};
static int calls;

void ints(int *a) { (void)a; }
void points(struct point *p) { (void)p; }
void packet(struct packet *p) { (void)p; }
void list(struct node *n) { (void)n; }
void tree(struct tree *t) { (void)t; }
void text(const char *s, unsigned char *raw) { (void)s, (void)raw; }
void store(int *out) { *out = 9; }
void count(int i) { table[i] = ++calls; }
void release(struct point *p) { free(p); }
static void relay(int *a, int depth) { depth ? relay(a, depth - 1) : ints(a); }

static int *dangling(void) {
    int gone[64] = {0};
    int *volatile p = gone;
    return p;
}

static int compare(const void *a, const void *b) {
    ints((int *)(a < b ? a : b));
    return 0;
}

int main(void) {
    int local[3] = {5, 6, 7}, one = 8, two[2] = {3, 4};
    struct record r = {1, {2, 3, 4}, 5};
    int *heap = calloc(2, sizeof *heap);
    ints(table + 1);
    ints(local);
    relay(local + 1, 3);
    ints(r.scores);
    ints(heap);
    heap = realloc(heap, 3 * sizeof *heap);
    heap[2] = 1;
    ints(heap);
    qsort(two, 2, sizeof *two, compare);
    int *mapped = mmap(NULL, sizeof(int), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ints(mapped);
    munmap(mapped, sizeof(int));
    ints(mapped);
    free(heap);
    ints(heap);
    ints(NULL);
    ints((int *)0x1234567);
    ints(dangling());
    int *locked = aligned_alloc(4096, 4096);
    mprotect(locked, 4096, PROT_NONE);
    ints(locked + 1020);
    store(&one);

    struct point corners[2] = {{1, 2}, {3, 4}};
    points(corners);
    release(calloc(1, sizeof(struct point)));
    struct packet *p = calloc(1, sizeof *p + 2 * sizeof(short));
    p->data[1] = -5;
    packet(p);

    struct node c = {3, NULL}, b = {2, &c}, a = {1, &b};
    list(&a);
    c.next = &b;
    list(&a);
    c.next = (struct node *)8;
    list(&a);
    struct tree low = {1, NULL, NULL}, high = {3, NULL, NULL}, root = {2, &low, &high};
    tree(&root);

    unsigned char raw[3] = "abc";
    char *unended = memcpy(malloc(2), "xy", 2);
    text("literal", raw);
    text(unended, NULL);
    count(0);
    return 0;
}
