#define SIZE 8

// Fills the first n cells, and marks the end.
int fill(int n) {
    int cells[SIZE];
    if (n < 0 || n > SIZE)
        return -1;
    int i = 0;
    while (i < n) {
        cells[i] = 1;
        i++;
    }
    cells[i] = 0;
    return i;
}
