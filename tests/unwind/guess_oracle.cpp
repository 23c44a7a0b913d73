#include "unwind/guess_oracle.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <random>
#include <vector>

#include "arch/x86_64/instruction.hpp"

namespace unspool::unwind {
namespace {

using arch::x86_64::Instruction;
using Effect = Instruction::Effect;

class HiddenTables final : public UnwindTables {
 public:
  Status find_row(Address /*address*/, FoundRow& /*found*/) override {
    return Error{ErrorKind::not_found, "hidden"};
  }
  bool is_module_code(Address /*address*/) override { return true; }
};

/// Code that is read but never run: `call *callee(%rip)`.
struct CallSite {
  Address return_address() const { return to_address(&callee); }

  uint8_t code[8] = {0x90, 0x90, 0xff, 0x15, 0, 0, 0, 0};
  Address callee = 0;
};

bool is_padding(Bytes code) {
  while (code[0] == 0x66 || code[0] == 0x2e) code = code.subspan(1);
  return code[0] == 0x90 || code[0] == 0xcc || (code[0] == 0x0f && code[1] == 0x1f);
}

std::optional<int64_t> cfa_from_sp(Address address) {
  FoundRow found;
  if (!LocalTables().find_row(address, found) || found.row.cfa_is_expression ||
      found.row.cfa_column != arch::host.sp) {
    return std::nullopt;
  }
  return found.row.cfa_offset;
}

class MisleadingStack {
 public:
  explicit MisleadingStack(unsigned seed) : random_(seed) {}

  /// `functions` ends with the one to judge.
  void judge(std::span<const AddressRange> functions, GuessTally& tally) {
    const AddressRange function = functions.back();
    // Some are no functions, but the rarely run parts of others.
    std::vector<CallSite> others;
    for (const AddressRange other : functions.first(functions.size() - 1)) {
      if (cfa_from_sp(other.start) == 8) others.push_back({.callee = other.start});
    }
    if (others.empty()) return;
    for (Address& word : words_) word = others[random_() % others.size()].return_address();
    const CallSite direct{.callee = function.start};
    const CallSite indirect{.code = {0x90, 0x90, 0x90, 0x90, 0x90, 0x90, 0xff, 0xd0}};
    const bool is_direct = cfa_from_sp(function.start) == 8 && random_() % 4 != 0;
    words_[slot] = (is_direct ? direct : indirect).return_address();

    for (Address pc = function.start; pc < function.end;) {
      const Bytes code(to_pointer<const uint8_t>(pc), function.end - pc);
      const std::optional<Instruction> instruction = arch::x86_64::decode_instruction(code);
      if (!instruction) break;
      // Some of glibc's assembly has tables that ignore its pushes.
      const bool pushes = instruction->effect == Effect::add_to_sp && instruction->operand < 0;
      if (pushes && cfa_from_sp(pc + instruction->length) == 8) break;
      if (!is_padding(code)) judge_at(FrameAddress::interrupted_at(pc), tally);
      pc += instruction->length;
      if (instruction->is_call()) judge_at(FrameAddress::after_call(pc), tally);
    }
  }

 private:
  /// Odd, as the ABI aligns it.
  static constexpr size_t slot = 2047;

  void judge_at(FrameAddress address, GuessTally& tally) {
    const std::optional<int64_t> size = cfa_from_sp(address.for_lookup());
    if (!size || *size < 8 || *size > int64_t{slot} * 8) return;
    Frame frame(arch::host, address, to_address(&words_[slot + 1]) - static_cast<size_t>(*size));
    // That of a frame further out.
    frame.registers.set(arch::host.fp, {Location::Kind::value, to_address(&words_[slot + 9])});
    judge_guess(frame, tally);
  }

  std::mt19937 random_;
  alignas(16) std::array<Address, 2560> words_{};
};

}  // namespace

std::ostream& operator<<(std::ostream& stream, const GuessTally& tally) {
  stream << tally.right << " right, " << tally.declined << " declined, " << tally.wrong << " wrong";
  for (const Address address : tally.wrong_at) {
    Dl_info module{};
    if (dladdr(to_pointer(address), &module) == 0) continue;
    stream << "\n  " << module.dli_fname << "+0x" << std::hex
           << address - to_address(module.dli_fbase) << std::dec;
  }
  return stream;
}

bool judge_guess(Frame& frame, GuessTally& tally) {
  const Frame callee = frame;
  LocalWalk process;
  const Walker walker = process.walker();
  FoundRow found;
  if (!process.tables.find_row(frame.address().for_lookup(), found) || walker.step(frame).ended())
    return false;

  HiddenTables hidden;
  Frame guess = callee;
  if (Walker{arch::host, process.memory, hidden}.step(guess).ended()) {
    ++tally.declined;
    return true;
  }
  // Tables need not say that an epilogue has restored fp, so it may be in both places.
  const Location fp = guess.registers[arch::host.fp];
  const Location stated = frame.registers[arch::host.fp];
  const bool is_restored = stated.kind == Location::Kind::memory && stated.word < callee.sp;
  if (guess.pc == frame.pc && guess.sp == frame.sp &&
      (is_restored || walker.read(fp).value_or(0) == walker.read(stated).value_or(0))) {
    ++tally.right;
    return true;
  }
  const auto place = std::ranges::find_if(
      tally.wrong_at, [&](Address known) { return known == 0 || callee.pc - known < 256; });
  if (place != tally.wrong_at.end() && *place == 0) *place = callee.pc;
  ++tally.wrong;
  return true;
}

GuessTally judge_functions(AddressRange code, unsigned rarity, unsigned seed) {
  constexpr size_t neighbours = 3;
  std::vector<AddressRange> functions;
  for (Address address = code.start; address < code.end; ++address) {
    FoundRow found;
    if (!LocalTables().find_row(address, found)) continue;
    if (!found.row.is_signal_frame) functions.push_back(found.function);
    address = found.function.end - 1;
  }
  GuessTally tally;
  std::mt19937 random(seed);
  MisleadingStack stack(seed);
  for (size_t index = neighbours; index < functions.size(); ++index) {
    if (random() % rarity == 0)
      stack.judge(std::span(functions).subspan(index - neighbours, neighbours + 1), tally);
  }
  return tally;
}

}  // namespace unspool::unwind
