project('shop', 'c')
cart = shared_library('cart', 'cart.c')
foreach name : ['tidy', 'leaky', 'skipped']
  test(name, executable(name, name + '.c', link_with: cart))
endforeach
test('script', find_program('script.sh'))
