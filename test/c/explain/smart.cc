#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "cases.h"

struct Widget {
    APART Widget() { use(this); }
    long parts[3] = {};
};

struct Window {
    APART ~Window() { use(this); }
    int id = 0;
    Widget *child = new Widget;
};

static void deleted_owner() {
    auto *window = new Window;
    use(window);
    delete window; // deleted_owner: holder-freed
    use(nullptr);
}

static void reset_owner() {
    auto window = std::make_unique<Window>();
    use(&window);
    window.reset(); // reset_owner: holder-freed
    use(&window);
}

static void bare_new() {
    new Widget; // bare_new: discarded
    yes = 1;
}

static void released() {
    auto widget = std::make_unique<Widget>();
    use(&widget);
    widget.release(); // released: discarded
    use(&widget);
}

APART int adopt(std::unique_ptr<Widget> widget) {
    Widget *raw = widget.release();
    use(raw);
    if (yes)
        return 1; // released_to_local: out-of-scope raw
    delete raw;
    return 0;
}

static void released_to_local() {
    std::vector<std::unique_ptr<Widget>> widgets;
    for (int i = 0; i < 100; i++)
        widgets.push_back(std::make_unique<Widget>());
    no = adopt(std::move(widgets[5]));
}

APART void validate() {
    if (yes)
        throw std::runtime_error("invalid"); // thrown: out-of-scope widget
}

APART void build() {
    std::string name(100, 'x');
    auto *widget = new Widget;
    validate();
    delete widget;
}

static void thrown() {
    try {
        build();
    } catch (const std::exception &) {
        use(nullptr);
    }
}

static void erased_from_map() {
    std::map<int, Widget *> widgets;
    for (int i = 0; i < 100; i++)
        widgets[i] = new Widget;
    widgets.erase(42); // erased_from_map: holder-freed
    for (auto &entry : widgets)
        delete entry.second;
}

static void replaced_in_map() {
    std::unordered_map<std::string, Widget *> widgets;
    widgets.emplace("main", new Widget);
    use(&widgets);
    widgets["main"] = nullptr; // replaced_in_map: overwritten
    use(&widgets);
}

static void erased_from_vector() {
    std::vector<Widget *> widgets;
    for (int i = 0; i < 100; i++)
        widgets.insert(widgets.begin(), new Widget);
    widgets.erase(widgets.begin() + 90); // erased_from_vector: overwritten
    for (Widget *widget : widgets)
        delete widget;
}

struct Label {
    char *text = strdup("label");
    APART ~Label() {
        text = nullptr; // emptied_by_destructor: overwritten
        use(this);
    }
};

static void emptied_by_destructor() {
    {
        Label label;
        use(&label);
    }
    use(nullptr);
    yes = 1;
}

struct Peer {
    std::shared_ptr<Peer> other;
};

static void cycle() {
    auto first = std::make_shared<Peer>(), second = std::make_shared<Peer>();
    first->other = second;
    second->other = first;
    use(&first);
    use(&second);
} // cycle: out-of-scope

std::shared_ptr<Peer> session;

APART void connect() {
    session = std::make_shared<Peer>();
    session->other = std::make_shared<Peer>();
    session->other->other = session;
}

static void reset_cycle() {
    connect();
    session.reset(); // reset_cycle: overwritten session
    use(&session);
}

struct Folder {
    std::string name;
    std::shared_ptr<Folder> parent;
    std::vector<std::shared_ptr<Folder>> children;
};

static std::shared_ptr<Folder> make_tree() {
    auto root = std::make_shared<Folder>();
    for (int i = 0; i < 5; i++) {
        auto child = std::make_shared<Folder>();
        child->parent = root;
        root->children.push_back(child);
    }
    return root;
}

// At -O2, gcc describes no place for the variable.
static void tree_cycle() {
    auto tree = make_tree();
    printf("%zu\n", tree->children.size());
} // tree_cycle: out-of-scope

static void array() {
    auto *names = new std::string[3];
    use(names);
    if (yes)
        return; // array: out-of-scope names
    delete[] names;
    use(nullptr);
}

MAIN(CASE(deleted_owner), CASE(reset_owner), CASE(bare_new), CASE(released), CASE(released_to_local), CASE(thrown),
     CASE(erased_from_map), CASE(replaced_in_map), CASE(erased_from_vector), CASE(cycle), CASE(reset_cycle),
     CASE(tree_cycle), CASE(emptied_by_destructor), CASE(array))
