#![allow(named_asm_labels)]

#[inline(always)]
fn tax(price: u32) -> u32 {
    unsafe { std::arch::asm!(".globl probe_nested", "probe_nested: nop") }; // at:tax
    price / 5
}

struct Cart(u32);

impl Cart {
    #[inline(never)]
    fn add(&mut self, price: u32) {
        self.0 += tax(price); // at:add
    }
}

fn main() {
    let mut cart = Cart(0);
    cart.add(std::env::args().count() as u32);
    println!("{}", cart.0);
}
