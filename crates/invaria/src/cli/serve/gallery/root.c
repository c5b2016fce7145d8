// A square root, by adding odd numbers.
int root(int n) {
    assume(0 <= n && n <= 120);
    int r = 0, square = 1;
    while (square <= n) {
        r++;
        square += 2 * r + 1;
    }
    return r;
}
