// Aborts with values of kinds that C and C++ do not have.

#[inline(never)]
fn stop_here(choice: Option<u32>, wide: i128) {
    let nothing = ();
    std::hint::black_box((&choice, &wide, &nothing));
    std::process::abort();
}

fn main() {
    stop_here(Some(4), -(1 << 70));
}
