// Loses the string if its text cannot be allocated.
#include <string>

std::string *label_badly(const char *title) {
    auto *label = new std::string;
    label->assign(title);
    return label;
}
