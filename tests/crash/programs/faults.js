// V8 turns the SIGSEGV of a WebAssembly load that is out of bounds into an exception.
const code = new Uint8Array([
  0, 97, 115, 109, 1, 0, 0, 0,          // header
  1, 6, 1, 96, 1, 127, 1, 127,          // type: (i32) -> i32
  3, 2, 1, 0,                           // one function
  5, 3, 1, 0, 1,                        // one page of memory
  7, 5, 1, 1, 102, 0, 0,                // exported as "f"
  10, 9, 1, 7, 0, 32, 0, 40, 2, 0, 11,  // loads from its argument
]);
const load = new WebAssembly.Instance(new WebAssembly.Module(code)).exports.f;
let caught = 0;
for (let index = 0; index < 100; ++index) {
  try { load(1 << 20); } catch (error) { ++caught; }
}
console.log("caught " + caught);
