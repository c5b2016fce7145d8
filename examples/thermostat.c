/* One assertion holds. The other fails, but only after 5,000 ticks. */
#include <assert.h>

extern int running(void);

int main(void) {
    int heat = 0, ticks = 0;
    while (ticks < 10000 && running()) {
        ticks++;
        if (ticks > 5000)
            heat += 2;
    }
    assert(heat <= ticks);
    assert(heat == 0);
}
