#include "typed.h"

#include <list>
#include <memory>
#include <vector>

#define APART __attribute__((noinline, noipa))

namespace shop {
struct Plain { int a, b; };
struct Empty {};
class Item {
  public:
    virtual ~Item() {}
    virtual int price() const { return id; }
    static int made;
    int id = 1;
};
struct Named { const char *name = ""; };
struct Book : Empty, Item, Named { int price() const override { return pages; } int pages = 2; long isbn = 3; };
struct Gift : Item { int price() const override { return 0; } };
struct Pen : Item { int ink = 4; };
struct Shared : virtual Named { long own = 5; };
struct Built { APART Built(); long a, b; };
Built::Built() : a(five), b(2) {}
struct Owner { ~Owner() { keep(this); } long a = 1, b = 2; };
template <class T> struct Box { T held; APART T get() { return held; } };
Book book;
Pen pen;
Shared shared;
APART void count() {
    static Box<long> calls;
    expect_static(&calls, "shop::count() calls shop::Box<long> held long");
}
} // namespace shop
using namespace shop;

Item *item;
std::_List_node<Plain> node;

#define BLOCK(label, type) APART void label() { expect_block(#label, type);
#define END keep(0); }

BLOCK(plain, "shop::Plain") Plain *p = new Plain; keep(p); END
BLOCK(constructed, "shop::Built") keep(new Built); END
BLOCK(derived, "shop::Book") item = new Book; END
BLOCK(derived_of_one_size, "shop::Gift") item = new Gift; END
BLOCK(array, "shop::Plain[5]") Plain *p = new Plain[five]; keep(p); END
BLOCK(counted_array, "shop::Owner[5]") Owner *p = new Owner[five]; keep(p); END
BLOCK(vector, "shop::Plain[5]") std::vector<Plain> v(five); keep(v.data()); END
BLOCK(pushed, "long") std::vector<long> v; v.push_back(five); keep(v.data()); END
BLOCK(list, "std::_List_node<int>") std::list<int> l; l.push_back(1); keep(&l); END
BLOCK(unique, "shop::Built") auto p = std::make_unique<Built>(); keep(p.get()); END
BLOCK(raw, "") keep(::operator new(16)); END

APART long by_reference(const Book &b) { return b.isbn; }
APART int in_vector(const std::vector<Plain *> &v) { return v[five - 5]->b; }

int main() {
    plain(), constructed(), derived(), derived_of_one_size(), array(), counted_array(), vector(), pushed(), list(), unique(), raw();
    keep((void *)by_reference(*(Book *)trap("by_reference", "shop::Book", "isbn")));
    keep((void *)((Box<long> *)trap("method", "shop::Box<long>", "held"))->get());
    keep((void *)(long)in_vector({(Plain *)trap("in_vector", "shop::Plain", "b")}));
    expect_static(&book.id, " shop::book shop::Book id int");
    expect_static(&book.name, " shop::book shop::Book name const char *");
    expect_static(&pen.ink, " shop::pen shop::Pen ink int");
    expect_static(&shared.own, " shop::shared shop::Shared own long");
    expect_static(&shared.name, " shop::shared shop::Shared  undescribed");
    expect_static(&node._M_valptr()->b, " node std::_List_node<shop::Plain> _M_storage.b int");
    count();
}
