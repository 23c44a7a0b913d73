// Older compilers lack the one in std::hint.
fn black_box<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

#[inline(never)]
fn scribble(place: *mut u32) {
    unsafe { place.write_volatile(1) }
}

#[inline(never)]
fn descend(depth: u64) -> u64 {
    if black_box(true) { black_box(descend(depth + 1)) + 1 } else { depth }
}

fn main() {
    if std::env::args().nth(1).as_deref() == Some("overflow") {
        black_box(descend(0));
    }
    scribble(black_box(8 as *mut u32));
    println!("survived");
}
