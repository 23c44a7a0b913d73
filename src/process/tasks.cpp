#include "process/tasks.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/text.hpp"
#include "process/maps.hpp"
#include "process/module.hpp"

namespace unspool::process {
namespace {

std::optional<uint64_t> find_field(std::string_view lines, std::string_view name, int base) {
  while (!lines.empty()) {
    std::string_view line = take_until(lines, '\n');
    if (take_until(line, ':') == name) return parse_number(drop_chars(line, 1), base);
  }
  return std::nullopt;
}

}  // namespace

Status Tasks::open(int process) {
  FixedString<48> path;
  (process == Module::this_process ? path.text("/proc/self/") : write_proc_folder(path, process))
      .text("task");
  UNSPOOL_TRY(folder, sys::File::open(path.c_str()));
  folder_ = std::move(folder);
  return {};
}

Status Tasks::for_each(FunctionRef<void(int)> visit) const {
  // Offsets in `linux_dirent64`.
  constexpr size_t length_offset = 16;
  constexpr size_t name_offset = 19;
  sys::call(SYS_lseek, folder_.descriptor(), 0, SEEK_SET);
  for (char entries[8192];;) {
    const long size = sys::call(SYS_getdents64, folder_.descriptor(), entries, sizeof entries);
    if (size < 0) return sys::error_from(size);
    if (size == 0) return {};
    for (long at = 0; at < size; at += load<uint16_t>(entries + at + length_offset)) {
      const uint64_t id = parse_number(entries + at + name_offset, 10);
      if (id != 0) visit(static_cast<int>(id));
    }
  }
}

std::string_view Tasks::read(int thread, std::string_view entry) {
  FixedString<48> path;
  path.signed_decimal(thread).character('/').text(entry);
  const long opened =
      sys::call(SYS_openat, folder_.descriptor(), path.c_str(), O_RDONLY | O_CLOEXEC);
  if (opened < 0) return {};
  return {buffer_.data(), sys::File(static_cast<int>(opened)).read(buffer_).value_or(0)};
}

TaskSummary Tasks::summary(int thread) {
  // "ID (NAME) STATE ...", where the name may hold anything.
  const std::string_view line = read(thread, "stat");
  const size_t close = line.rfind(')');
  if (close == std::string_view::npos || close + 2 >= line.size()) return {};
  const std::string_view name = drop_chars(first_chars(line, close), line.find('(') + 1);

  std::string_view fields = drop_chars(line, close + 2);
  const auto number_after = [&](int skipped) {
    for (; skipped > 0; --skipped) take_until(fields, ' ');
    return parse_number(take_until(fields, ' '), 10);
  };
  const uint64_t flags = number_after(6);
  const uint64_t user_ticks = number_after(4);
  const uint64_t system_ticks = number_after(0);

  constexpr uint64_t user_worker = 0x4000;  // PF_USER_WORKER, since Linux 6.4
  constexpr uint64_t io_worker = 0x10;      // PF_IO_WORKER; a virtual processor before Linux 5.10
  const bool is_worker =
      (flags & user_worker) != 0 || ((flags & io_worker) != 0 && name.starts_with("iou-"));
  return {line[close + 2], name, is_worker, user_ticks, system_ticks};
}

char Tasks::state(int thread, std::string_view* name) {
  const TaskSummary task = summary(thread);
  if (name != nullptr) *name = task.name;
  return task.state;
}

std::optional<uint64_t> Tasks::status_field(int thread, std::string_view name, int base) {
  return find_field(read(thread, "status"), name, base);
}

int Tasks::innermost_id(int thread) {
  for (std::string_view lines = read(thread, "status"); !lines.empty();) {
    const std::string_view line = take_until(lines, '\n');
    if (line.starts_with("NSpid:"))
      return static_cast<int>(parse_number(drop_chars(line, line.rfind('\t') + 1), 10));
  }
  return thread;
}

std::optional<uint64_t> Tasks::finished_writes(int thread) {
  return find_field(read(thread, "io"), "syscw", 10);
}

std::optional<SleepingCall> Tasks::sleeping_call(int thread) {
  // "running", "-1 SP PC", or the call's number and six arguments before those two.
  std::string_view line = read(thread, "syscall");
  const std::string_view number = take_until(line, ' ');
  const auto next = [&] { return parse_number(drop_chars(take_until(line, ' '), 2), 16); };
  SleepingCall call;
  if (!number.starts_with('-')) {
    call.number = static_cast<int64_t>(parse_number(number, 10));
    for (uint64_t& argument : call.arguments) argument = next();
  }
  call.sp = next();
  call.pc = next();
  return call.pc == 0 ? std::nullopt : std::optional(call);
}

}  // namespace unspool::process
