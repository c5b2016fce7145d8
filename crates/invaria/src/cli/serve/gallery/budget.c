#include <assert.h>

// For which inputs does the money last?
void spend(int money, int days) {
    assume(0 <= money && money <= 100);
    assume(0 <= days && days <= 50);
    for (int day = 0; day < days; day++)
        money -= 3;
    assert(money >= 10);
}
