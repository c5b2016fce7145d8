/* Loops over arrays that arrive as pointers. */

unsigned index_of(const int *items, unsigned count, int key) {
    unsigned at = 0;
    while (at < count && items[at] != key)
        at++;
    return at;
}

long length(const char *text) {
    const char *end = text;
    while (*end)
        end++;
    return end - text;
}

void double_into(int *to, const int *from, unsigned count) {
    for (unsigned at = 0; at < count; at++)
        to[at] = 2 * from[at];
}

void flip(int *items, unsigned count) {
    for (unsigned at = 0; at < count / 2; at++) {
        int first = items[at];
        items[at] = items[count - 1 - at];
        items[count - 1 - at] = first;
    }
}
