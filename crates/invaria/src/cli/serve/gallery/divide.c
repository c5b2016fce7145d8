#include <assert.h>
#define LIMIT 100

// Division by repeated subtraction.
int divide(int x, int y) {
    assume(0 <= x && x <= LIMIT);
    assume(1 <= y && y <= LIMIT);
    int q = 0, r = x;
    while (r >= y) {
        r -= y;
        q++;
    }
    assert(x == q * y + r);
    return q;
}
