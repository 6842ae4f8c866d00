// As names.c, for the library's smart pointers and containers.
#include "probe.h"
#include <array>
#include <memory>
#include <string>
#include <vector>

struct Base {
    virtual ~Base() = default;
    char *label = nullptr;
};

struct Widget : Base {
    std::unique_ptr<Widget> child;
    std::shared_ptr<Widget> peer;
    std::vector<char *> rows;
    std::array<char *, 3> corners{};
    std::pair<int, char *> tagged;
    std::string name;
    void look();
};

__attribute__((noinline)) void Widget::look()
{
    probe_name(&label, this, sizeof *this);           // this->label
    probe_name(&child, this, sizeof *this);           // this->child
    probe_name((char *)&peer + 8, this, sizeof *this); // this->peer
    probe_name(&rows, this, sizeof *this);            // this->rows
    probe_name(&name, this, sizeof *this);            // this->name
    probe_name(&corners[1], this, sizeof *this);      // this->corners[1]
    probe_name(&tagged.second, this, sizeof *this);   // this->tagged.second
    probe_name(&rows[2], rows.data(), 32);            // this->rows[2]
    probe_name(&child->label, child.get(), sizeof *this); // this->child->label
    use(this);
}

__attribute__((noinline)) void by_reference(Widget &widget)
{
    probe_name(&widget.label, &widget, sizeof widget); // widget.label
    use(&widget);
}

int main()
{
    start();
    auto top = std::make_shared<Widget>();
    use(&top);
    probe_name(&top, 0, 0);                         // top
    probe_name(&top->peer, top.get(), sizeof *top); // top->peer
    top->child = std::make_unique<Widget>();
    top->rows.resize(4);
    top->look();
    by_reference(*top);
    use(&top);
}
