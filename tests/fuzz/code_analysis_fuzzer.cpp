// The input is all of memory: code from its start, and a stack in its second half.

#include "unwind/guess/code_analysis.hpp"

#include <algorithm>
#include <cstdlib>

namespace {

using namespace unspool;

constexpr Address start = 0x1000;

class Input final : public process::Memory {
 public:
  explicit Input(Bytes bytes) : bytes_(bytes) {}

  bool read(Address address, std::span<uint8_t> out) override {
    const auto part = slice(bytes_, address - start, out.size());
    if (part) std::ranges::copy(*part, out.begin());
    return static_cast<bool>(part);
  }

 private:
  Bytes bytes_;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Input memory({data, size});
  const Address sp = start + align_down(size / 2, 8);
  const unwind::CodePosition at{
      start + size / 8, sp, sp + 32,
      size % 2 == 0 ? unwind::AddressKind::interrupted : unwind::AddressKind::return_address};
  const auto layout = unwind::analyze_code(memory, at);
  unwind::may_be_return_slot(memory, at, sp);
  if (layout && !AddressRange{sp, start + size}.contains(layout->return_address_slot, 8))
    std::abort();
  return 0;
}
