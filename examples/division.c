/* Division by repeated subtraction. */
#include <assert.h>

int divide(int x, int y) {
    assert(x >= 0 && y > 0);
    int q = 0, r = x;
    while (r >= y) {
        r -= y;
        q++;
    }
    return q;
}
