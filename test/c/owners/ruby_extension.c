// A Ruby extension. Ruby abandons the objects that Ext.work and Init_ruby_extension make; Ext.leak really leaks.
#include <ruby.h>

#include "common.h"

static VALUE work(VALUE self) {
    (void)self;
    VALUE list = rb_ary_new();
    for (int i = 0; i < 100; i++)
        rb_ary_push(list, rb_str_new(NULL, 3000));
    return rb_gv_set("$list", list);
}

// Ruby's memory is full of stale addresses, so this loses enough blocks that they cannot all be hidden.
static VALUE leak(VALUE self, VALUE by_ruby) {
    (void)self;
    for (int i = 0; i < 100; i++)
        sink = RTEST(by_ruby) ? ALLOC_N(char, 120) : malloc(120);
    return Qnil;
}

void Init_ruby_extension(void) {
    VALUE module = rb_define_module("Ext");
    rb_define_class_under(module, "Error", rb_eStandardError);
    rb_define_module_function(module, "work", work, 0);
    rb_define_module_function(module, "leak", leak, 1);
}
