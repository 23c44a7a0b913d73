// Reading and writing a frame's registers.

#include "compat/libunwind/cursor.hpp"
#include "compat/libunwind/local.hpp"

using namespace unspool;
using namespace unspool::libunwind;

namespace {

using arch::host;
using unwind::Location;
using unwind::Walker;

bool is_pc(int reg) { return reg == host.pc || (is_aarch64 && reg == host.return_address); }
bool is_cfa(int reg) { return !is_aarch64 && reg == cfa_register; }

/// Nothing for a register that a frame does not track.
std::optional<uint8_t> slot_of(int reg) {
  if (is_general(reg)) return is_pc(reg) ? host.pc : static_cast<uint8_t>(reg);
  return is_vector(reg) ? dwarf::slot_of_column(static_cast<uint64_t>(reg)) : std::nullopt;
}

[[gnu::noinline]] int read_slot(Cursor& cursor, uint8_t slot, uint64_t& value) {
  return with_walker(cursor, [&](const Walker& walker) -> int {
    const Result<uint64_t> found = walker.read(cursor.frame.registers[slot]);
    if (!found) return found.error().kind == ErrorKind::not_found ? -UNW_EBADREG : -UNW_EINVAL;
    value = *found;
    return 0;
  });
}

int write_memory(const Cursor& cursor, Address address, uint64_t value) {
  if (cursor.is_local()) return local::access_mem(nullptr, address, &value, 1, nullptr);
  return RemoteProcess(cursor.remote).write_word(address, value);
}

/// Writes to where the register is saved, so that the frame has the value when it is returned to.
int write_slot(Cursor& cursor, uint8_t slot, uint64_t value) {
  const Location location = cursor.frame.registers[slot];
  if (location.kind == Location::Kind::memory) return write_memory(cursor, location.word, value);
  if (location.kind == Location::Kind::thread_register) {
    RemoteProcess process(cursor.remote);
    const int reg = register_of_slot(location.word);
    if (!is_vector(reg)) return process.access_register(reg, value, true);
    unw_fpreg_t whole{};
    std::memcpy(&whole, &value, sizeof value);
    return process.access_vector(reg, whole, true);
  }
  cursor.frame.registers.set(slot, {Location::Kind::value, value});
  return 0;
}

/// For the registers that only a thread's first frame and an interrupted one have.
int access_untracked(Cursor& cursor, int reg, void* value, size_t size, bool write) {
  if (cursor.context == 0) {
    if (!cursor.is_first) return -UNW_EBADREG;
    RemoteProcess process(cursor.remote);
    return is_vector(reg) ? process.access_vector(reg, *static_cast<unw_fpreg_t*>(value), write)
                          : process.access_register(reg, *static_cast<uint64_t*>(value), write);
  }
  const Address place = cursor.context + context_offset_of(reg);
  const Address start = align_down(place, sizeof(uint64_t));
  return with_walker(cursor, [&](const Walker& walker) -> int {
    uint64_t words[2]{};
    const std::span bytes(reinterpret_cast<uint8_t*>(words), align_up(size, sizeof(uint64_t)));
    if (!walker.memory.read(start, bytes)) return -UNW_EINVAL;
    if (!write) {
      std::memcpy(value, &bytes[place - start], size);
      return 0;
    }
    std::memcpy(&bytes[place - start], value, size);
    const int code = write_memory(cursor, start, words[0]);
    return code < 0 || size <= sizeof(uint64_t) ? code : write_memory(cursor, start + 8, words[1]);
  });
}

int access_status(Cursor& cursor, int reg, uint64_t& value, bool write) {
  if (!is_status(reg)) return -UNW_EBADREG;
  if (!write) value = 0;
  return access_untracked(cursor, reg, &value, reg == pstate_register ? 8 : 4, write);
}

/// The slot that has the low half of a vector register, if the whole is not to be had.
std::optional<uint8_t> half_of(const Cursor& cursor, int reg) {
  const std::optional<uint8_t> slot = slot_of(reg);
  const bool has_whole = cursor.is_first || cursor.context != 0;
  if (slot && has_whole && cursor.frame.registers[*slot].kind != Location::Kind::value) return {};
  return slot;
}

}  // namespace

int unw_get_reg(unw_cursor_t* opaque, unw_regnum_t reg, unw_word_t* value) {
  Cursor& cursor = cursor_of(opaque);
  if (is_pc(reg)) [[likely]] {
    *value = cursor.frame.pc;
  } else if (reg == UNW_REG_SP || is_cfa(reg)) {
    *value = cursor.frame.sp;
  } else if (is_vector_length(reg)) {
    return read_slot(cursor, dwarf::vector_granules_slot, *value);
  } else {
    return is_general(reg) ? read_slot(cursor, static_cast<uint8_t>(reg), *value)
                           : access_status(cursor, reg, *value, false);
  }
  return 0;
}

int unw_set_reg(unw_cursor_t* opaque, unw_regnum_t reg, unw_word_t value) {
  Cursor& cursor = cursor_of(opaque);
  unwind::Frame& frame = cursor.frame;
  if (is_cfa(reg) || is_vector_length(reg)) return -UNW_EREADONLYREG;
  if (!is_general(reg)) return access_status(cursor, reg, value, true);
  const uint8_t slot = *slot_of(reg);
  // A landing pad's arguments are saved nowhere in a frame that has made a call.
  if (reg < UNW_REG_EH + UNW_NUM_EH_REGS && !cursor.is_first && !frame.is_interrupted()) {
    frame.registers.set(slot, {});
  }
  if (const int code = write_slot(cursor, slot, value); code < 0) return code;
  if (slot == host.pc) {
    if (cursor.left_call == 0 && !frame.is_interrupted()) cursor.left_call = frame.pc;
    frame.pc = value;
  } else if (slot == host.sp) {
    frame.sp = value;
    frame.detours = unwind::Detours(value);
    frame.sp_is_estimate = false;
  }
  return 0;
}

int unw_get_fpreg(unw_cursor_t* opaque, unw_regnum_t reg, unw_fpreg_t* value) {
  Cursor& cursor = cursor_of(opaque);
  if (!is_vector(reg)) return -UNW_EBADREG;
  const std::optional<uint8_t> slot = half_of(cursor, reg);
  if (!slot) return access_untracked(cursor, reg, value, sizeof *value, false);
  uint64_t halves[2]{};
  const int code = read_slot(cursor, *slot, halves[0]);
  std::memcpy(value, halves, sizeof halves);
  return code;
}

int unw_set_fpreg(unw_cursor_t* opaque, unw_regnum_t reg, unw_fpreg_t value) {
  Cursor& cursor = cursor_of(opaque);
  if (!is_vector(reg)) return -UNW_EBADREG;
  const std::optional<uint8_t> slot = half_of(cursor, reg);
  return slot ? write_slot(cursor, *slot, load<uint64_t>(&value))
              : access_untracked(cursor, reg, &value, sizeof value, true);
}

int unw_get_save_loc(unw_cursor_t* opaque, unw_regnum_t reg, unw_save_loc_t* result) {
  if (reg < 0 || (reg > UNW_REG_LAST && !is_cfa(reg))) return -UNW_EBADREG;
  // Programs built for 1.6 on AArch64 do not have the last member.
  std::memset(result, 0, offsetof(unw_save_loc_t, extra));
  const std::optional<uint8_t> slot = slot_of(reg);
  const Location location = slot ? cursor_of(opaque).frame.registers[*slot] : Location{};
  if (location.kind == Location::Kind::memory) {
    result->type = UNW_SLT_MEMORY;
    result->u.addr = location.word;
  } else if (location.kind == Location::Kind::thread_register) {
    result->type = UNW_SLT_REG;
    result->u.regnum = register_of_slot(location.word);
  }
  return 0;
}
