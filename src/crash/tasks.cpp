#include "crash/tasks.hpp"

#include <charconv>

#include "base/system.hpp"
#include "base/text.hpp"
#include "base/writer.hpp"
#include "crash/signals.hpp"

namespace unspool::crash {
namespace {

std::string_view read_entry(int id, std::string_view name, std::span<char> buffer) {
  FixedString<48> path;
  path.text("/proc/").signed_decimal(id).character('/').text(name);
  const Result<sys::File> file = sys::File::open(path.c_str());
  return {buffer.data(), file ? file->read(buffer).value_or(0) : 0};
}

uint64_t parse_number(std::string_view text, int base) {
  uint64_t number = 0;
  std::from_chars(text.begin(), text.end(), number, base);
  return number;
}

std::string_view after(std::string_view text, std::string_view label) {
  const size_t position = text.find(label);
  return position == std::string_view::npos ? "" : drop_chars(text, position + label.size());
}

}  // namespace

Status for_each_thread_id(FunctionRef<void(int)> visit) {
  // Offsets in `linux_dirent64`.
  constexpr size_t length_offset = 16;
  constexpr size_t name_offset = 19;
  UNSPOOL_TRY(folder, sys::File::open("/proc/self/task"));
  for (char entries[8192];;) {
    const long size = sys::call(SYS_getdents64, folder.descriptor(), entries, sizeof entries);
    if (size < 0) return sys::error_from(size);
    if (size == 0) return {};
    for (long at = 0; at < size; at += load<uint16_t>(entries + at + length_offset)) {
      const uint64_t id = parse_number(entries + at + name_offset, 10);
      if (id != 0) visit(static_cast<int>(id));
    }
  }
}

ThreadState state_of(int thread, int signal) {
  if (!is_thread_of_this_process(thread)) return ThreadState::ended;
  char buffer[4096];
  const std::string_view status = read_entry(thread, "status", buffer);
  // A main thread that has called pthread_exit stays listed.
  if (after(status, "\nState:\t").starts_with('Z')) return ThreadState::ended;
  const SignalSet blocked = parse_number(after(status, "\nSigBlk:\t"), 16);
  return (blocked & set_of(signal)) != 0 ? ThreadState::blocks_signal : ThreadState::other;
}

std::string_view name_of(int id, std::span<char> buffer) {
  std::string_view name = read_entry(id, "comm", buffer);
  if (name.ends_with('\n')) name.remove_suffix(1);
  return name;
}

std::optional<arch::Registers> registers_of_sleeper(int thread) {
  // The line is "running", or numbers of which the last two are sp and pc.
  char buffer[256];
  std::string_view line = read_entry(thread, "syscall", buffer);
  arch::Registers registers{};
  for (const uint8_t index : {arch::host.pc, arch::host.sp}) {
    const size_t position = line.rfind(" 0x");
    if (position == std::string_view::npos) return std::nullopt;
    registers[index] = parse_number(drop_chars(line, position + 3), 16);
    line = first_chars(line, position);
  }
  return registers[arch::host.pc] == 0 ? std::nullopt : std::optional(registers);
}

}  // namespace unspool::crash
