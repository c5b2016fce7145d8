/* A bounded queue. Try:  cc -g ring.c -o ring && invaria record -- ./ring */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

struct ring {
    int *slots;
    int capacity, head, size;
};

static struct ring *ring_new(int capacity) {
    struct ring *r = calloc(1, sizeof *r);
    r->slots = calloc(capacity, sizeof *r->slots);
    r->capacity = capacity;
    return r;
}

static void ring_free(struct ring *r) {
    free(r->slots);
    free(r);
}

static bool ring_is_full(const struct ring *r) { return r->size == r->capacity; }

static void ring_put(struct ring *r, int value) {
    r->slots[(r->head + r->size++) % r->capacity] = value;
}

static int ring_take(struct ring *r) {
    int value = r->slots[r->head];
    r->head = (r->head + 1) % r->capacity;
    r->size--;
    return value;
}

static int area(int w, int h) { return w * h; }

int main(void) {
    long total = 0;
    for (int round = 0; round < 60; round++) {
        struct ring *r = ring_new(1 + rand() % 20);
        for (int step = 0; step < 80; step++) {
            if (!ring_is_full(r) && rand() % 2)
                ring_put(r, area(rand() % 50, rand() % 50));
            else if (r->size > 0)
                total += ring_take(r);
        }
        ring_free(r);
    }
    printf("%ld\n", total);
    return 0;
}
