#include "shop.h"

int main(void) {
    return !print_receipt(7);
}
