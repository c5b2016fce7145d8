// The library's containers, hidden arguments, run-time types and exceptions.
#include <array>
#include <cstdio>
#include <exception>
#include <list>
#include <map>
#include <memory>
#include <queue>
#include <set>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

struct Animal {
    int legs = 4;
    virtual ~Animal() = default;
};
namespace zoo {
struct Cat : Animal {
    int lives = 9;
    int lose(int n) { return lives -= n; }
};
} // namespace zoo

struct Empty {};
struct Handle {
    int id;
    ~Handle() {}
};
struct Point {
    int x, y;
};

struct Store {
    std::vector<Point> points{{1, 2}, {3, 4}};
    std::vector<bool> marks{true, false, true};
    std::vector<std::string> words{"a", "a word that is too long to be kept inline"};
    std::array<int, 2> pair{7, 8};
    std::list<int> list{1, 2, 3};
    std::queue<long> queue;
    std::set<int> set{3, 1, 2};
    std::map<char16_t, double> weights{{1, 0.5}};
    std::unordered_map<int, int> squares{{3, 9}};
    std::unique_ptr<Animal> pet = std::make_unique<zoo::Cat>();
    std::shared_ptr<Point> origin = std::make_shared<Point>();
    static int opened;
    void open() { opened++; }
};
int Store::opened;

std::string repeat(std::string text, int times) { return times > 1 ? text + repeat(text, times - 1) : text; }
std::vector<int> range(Empty, int n) { return std::vector<int>(n, n); }
Handle pass(Handle handle, int add) { return {handle.id + add}; }
void bump(int &n, const Animal &animal) { n += animal.legs; }
template <class T> T twice(T value) { return value + value; }

struct Guard {
    int &depth;
    ~Guard() { depth--; }
};
void fail(int &depth, int levels) {
    Guard guard{++depth};
    if (levels == 0)
        throw std::out_of_range("deep");
    fail(depth, levels - 1);
}
void again(std::exception_ptr error) { std::rethrow_exception(error); }

int main() {
    Store store;
    for (long i = 0; i < 130; i++)
        store.queue.push(i);
    while (store.queue.size() > 4)
        store.queue.pop();
    store.open();
    repeat("ab", 1);
    range({}, 2);
    pass({5}, 1);
    int n = 1, depth = 0;
    zoo::Cat cat;
    bump(n, cat);
    cat.lose(twice(1));
    [&](int by) { n += by; }(3);
    try {
        try {
            fail(depth, 1);
        } catch (...) {
            again(std::current_exception());
        }
    } catch (const std::exception &error) {
        std::printf("%s %d %d\n", error.what(), depth, n);
    }
}
