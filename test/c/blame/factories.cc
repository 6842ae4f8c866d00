// The ways in which a C++ function hands a block to its caller, or does not.
#include <memory>
#include <string>
#include <vector>

#include "cases.h"

struct Shape {
    explicit Shape(int sides) : sides(sides) { DONE(); }
    virtual ~Shape() = default;
    int sides;
};

// Builds a value in raw memory that is then forgotten, so that its destructor never runs.
#define ABANDON(value)                                                                                                 \
    alignas(16) char space[sizeof(value)];                                                                             \
    __asm__ volatile("" : : "r"(new (space) auto(value)) : "memory")

STEP Shape *create() { return new Shape(3); }
STEP Shape *createSeveral() { return reinterpret_cast<Shape *>(new std::string[2]); }
STEP std::unique_ptr<Shape> unique() { return std::make_unique<Shape>(4); }
STEP std::unique_ptr<Shape> adopted()
{
    std::unique_ptr<Shape> shape(create());
    shape->sides++;
    return shape;
}
STEP Shape *released() { return unique().release(); }
STEP std::shared_ptr<Shape> shared() { return std::make_shared<Shape>(5); }
STEP std::vector<int> numbers() { return std::vector<int>(yes + 6); }
STEP bool createInto(Shape *&out)
{
    out = create();
    return true;
}

template <typename T> class Handle {
public:
    explicit Handle(T *object) : object(object) {}
    Handle(Handle &&other) : object(other.object) { other.object = nullptr; }
    ~Handle() { delete object; }

private:
    T *object;
};

STEP Handle<Shape> handle() { return Handle<Shape>(create()); }

// It is small, but its destructor makes the caller pass the address at which to build it.
struct Status {
    Status() : message(nullptr) {}
    ~Status() { steps = message != nullptr; }
    const char *message;
};

CASE Status openShape(int sides, Shape **out)
{
    *out = new Shape(sides);
    return Status();
}
CASE Shape *createApart() { return new Shape(3); }
STEP Status blamed_status()
{
    steps = createApart()->sides;
    return Status();
}
STEP Status blamed_new()
{
    Shape *shape = new Shape(yes);
    __asm__ volatile("" : : "r"(shape) : "memory");
    steps = shape->sides;
    return Status();
}
STEP Status blamed_opened()
{
    Shape *shape;
    openShape(yes, &shape);
    steps = shape->sides;
    return Status();
}
CASE void checkStatuses()
{
    blamed_status();
    blamed_new();
    blamed_opened();
}

CASE void blamed_raw() { steps = create()->sides; }
CASE void blamed_array() { __asm__ volatile("" : : "r"(createSeveral()) : "memory"); steps = no; }
CASE void blamed_unique() { steps = unique().release()->sides; }
CASE void blamed_adopted() { steps = adopted().release()->sides; }
CASE void blamed_released() { steps = released()->sides; }
CASE void blamed_shared() { ABANDON(shared()); }
CASE void blamed_vector() { ABANDON(numbers()); }
CASE void blamed_handle() { ABANDON(handle()); }
CASE void blamed_reference()
{
    Shape *shape;
    if (createInto(shape))
        steps = shape->sides;
}

struct blamed_constructor {
    CASE blamed_constructor() : shape(create()) { DONE(); }
    Shape *shape;
};

struct Drawing {
    CASE void blamed_container()
    {
        shapes.push_back(create());
        DONE();
    }
    std::vector<Shape *> shapes;
};

CASE void forgetMembers()
{
    blamed_constructor holder;
    Drawing drawing;
    drawing.blamed_container();
}

CASE void clearTheStack()
{
    volatile char space[1 << 16];
    for (auto &byte : space)
        byte = 0;
}

int main()
{
    blamed_raw();
    blamed_array();
    blamed_unique();
    blamed_adopted();
    blamed_released();
    blamed_shared();
    blamed_vector();
    blamed_handle();
    blamed_reference();
    checkStatuses();
    forgetMembers();
    clearTheStack();
    return 0;
}
