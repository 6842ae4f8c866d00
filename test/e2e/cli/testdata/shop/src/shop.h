int load_prices(const char *list);
int add_to_cart(const char *item);
int print_receipt(int total);
