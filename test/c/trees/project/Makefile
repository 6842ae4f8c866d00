CFLAGS = -g
TESTS = test_copy test_empty test_forgetful

check: $(TESTS:=.passed)

%.passed: %
	./$< && touch $@

$(TESTS): test.c text.o
	$(CC) $(CFLAGS) -DTEST=$@ -o $@ $^
