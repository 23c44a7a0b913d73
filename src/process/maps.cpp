#include "process/maps.hpp"

#include <fcntl.h>

#include "base/lines.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "process/module.hpp"

namespace unspool::process {
namespace {

Mapping parse_mapping(std::string_view line) {
  Mapping mapping;
  mapping.range.start = parse_number(take_until(line, '-'), 16);
  mapping.range.end = parse_number(take_until(line, ' '), 16);
  for (const char permission : take_until(line, ' ')) {
    mapping.readable |= permission == 'r';
    mapping.writable |= permission == 'w';
    mapping.executable |= permission == 'x';
  }
  mapping.offset = parse_number(take_until(line, ' '), 16);
  take_until(line, ' ');  // device
  mapping.inode = parse_number(take_until(line, ' '), 10);
  const std::string_view path = drop_chars(line, line.find_first_not_of(' '));
  mapping.path = without_deleted_mark(path);
  mapping.deleted = mapping.path.size() != path.size();
  return mapping;
}

/// qemu-user describes the emulated program in /proc/self only, and itself in /proc/thread-self.
[[gnu::noinline]] bool is_under_emulator() {
  char starts[2][64]{};
  const auto read_start = [](const char* link, std::span<char> start) {
    return sys::call(SYS_readlinkat, AT_FDCWD, link, start.data(), start.size()) > 0;
  };
  return read_start("/proc/self/exe", starts[0]) &&
         read_start("/proc/thread-self/exe", starts[1]) &&
         std::memcmp(starts[0], starts[1], sizeof starts[0]) != 0;
}

Result<sys::File> open_maps(int process) {
  FixedString<48> path;
  write_proc_folder(path, process).text("maps");
  return sys::File::open(path.c_str());
}

}  // namespace

std::string_view without_deleted_mark(std::string_view path) {
  constexpr std::string_view mark = " (deleted)";
  if (path.ends_with(mark)) path.remove_suffix(mark.size());
  return path;
}

Writer& write_proc_folder(Writer& out, int process) {
  // /proc/self is empty once the first thread has exited.
  if (process == Module::this_process) {
    return out.text(is_under_emulator() ? "/proc/self/" : "/proc/thread-self/");
  }
  return out.text("/proc/").signed_decimal(process).character('/');
}

Status for_each_mapping(int process, FunctionRef<bool(const Mapping&)> visit) {
  UNSPOOL_TRY(file, open_maps(process));
  return for_each_line(file, [&](std::string_view line) { return visit(parse_mapping(line)); });
}

}  // namespace unspool::process
