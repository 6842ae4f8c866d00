extern "C" {
    fn probe(label: *const u8);
}

mod shelf {
    #[inline(always)]
    pub fn stock() {
        unsafe { super::probe(b"rust\0".as_ptr()) }; /* @stock */
        std::hint::black_box(0);
    }
}

fn main() {
    shelf::stock(); /* @main */
}
