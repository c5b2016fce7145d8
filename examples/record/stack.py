"""A bounded stack and a little arithmetic: `invaria record -- python3 stack.py`."""

import random


class Stack:
    def __init__(self, capacity: int) -> None:
        self.items: list[int] = []
        self.size = 0
        self.capacity = capacity

    def push(self, item: int) -> None:
        if self.size == self.capacity:
            raise OverflowError("the stack is full")
        self.items.append(item)
        self.size += 1

    def pop(self) -> int:
        item = self.items.pop()
        self.size -= 1
        return item


def area(w: int, h: int) -> int:
    return w * h


def triangle(n: int) -> int:
    i = total = 0
    while i < n:
        i += 1
        total += i
    return total


def main() -> None:
    chance = random.Random(1)
    for _ in range(60):
        stack = Stack(chance.randint(1, 12))
        for _ in range(30):
            try:
                if chance.random() < 0.6:
                    stack.push(chance.randint(-500, 500))
                else:
                    stack.pop()
            except (OverflowError, IndexError):
                pass
        area(chance.randint(1, 90), chance.randint(1, 90))
        triangle(chance.randint(0, 30))
    print("done")


if __name__ == "__main__":
    main()
