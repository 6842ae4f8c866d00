#include "shop.h"

int main(void) {
    return !(load_prices("3,4") == 2 && add_to_cart("tea"));
}
