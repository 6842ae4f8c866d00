all: tidy leaky
tidy leaky: cart.c
check: all
	./tidy
	./leaky
	./script.sh
