/* The sum of the first n cubes is a square. */
#include <assert.h>

long long cubes(int n) {
    if (n < 0 || n > 1000)
        return -1;
    long long sum = 0, i = 0;
    while (i < n) {
        i++;
        sum += i * i * i;
    }
    assert(4 * sum == i * i * (i + 1) * (i + 1));
    return sum;
}
