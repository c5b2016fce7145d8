/* Helpers of a packet buffer. Try: invaria pre packets.c */
#include <assert.h>

struct queue {
    int used;
    int slots;
};

/* How long must the buffer be? */
void pad(char *buffer, int from, int to) {
    for (int i = from; i < to; i++) {
        buffer[i] = 0;
    }
}

/* Division can fail in two ways. */
int rate(int bytes, int seconds) {
    return bytes / seconds;
}

/* A payload is made of whole 3-byte samples. */
void unpack(int left) {
    while (left > 0) {
        left -= 3;
    }
    assert(left == 0);
}

/* Every frame takes the same number of slots. */
void reserve(int frames, int each, int capacity) {
    int taken = 0;
    for (int frame = 0; frame < frames; frame++) {
        for (int slot = 0; slot < each; slot++) {
            assert(taken < capacity);
            taken++;
        }
    }
}

void enqueue(struct queue *queue) {
    assert(queue->used < queue->slots);
    queue->used++;
}
