// A stack of shapes. Try:  c++ -g shelf.cpp -o shelf && invaria record -- ./shelf
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual int area() const = 0;
};

class Box : public Shape {
    int w, h;

  public:
    Box(int w, int h) : w(w), h(h) {}
    int area() const override { return w * h; }
};

class Shelf {
    std::vector<int> areas;
    int capacity;
    int total = 0;

  public:
    explicit Shelf(int capacity) : capacity(capacity) {}

    int size() const { return areas.size(); }

    void push(const Shape &shape) {
        if (size() == capacity)
            throw std::length_error("the shelf is full");
        areas.push_back(shape.area());
        total += areas.back();
    }

    int pop() {
        int area = areas.back();
        areas.pop_back();
        total -= area;
        return area;
    }
};

int main() {
    for (int round = 0; round < 60; round++) {
        auto shelf = std::make_unique<Shelf>(1 + std::rand() % 12);
        for (int step = 0; step < 60; step++) {
            try {
                if (std::rand() % 2)
                    shelf->push(Box(1 + std::rand() % 30, 1 + std::rand() % 30));
                else if (shelf->size() > 0)
                    shelf->pop();
            } catch (const std::length_error &) {
            }
        }
    }
}
