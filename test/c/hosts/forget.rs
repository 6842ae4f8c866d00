// Forgets one box, keeps a vector in a static, and frees the rest, on two threads.
use std::hint::black_box;
use std::sync::Mutex;

static KEPT: Mutex<Vec<String>> = Mutex::new(Vec::new());

#[inline(never)]
fn forget_box() {
    std::mem::forget(black_box(Box::new([7u8; 321])));
}

fn main() {
    KEPT.lock().unwrap().push("kept".to_string());
    std::thread::spawn(forget_box).join().unwrap();
    println!("ok");
}
