#include "symbolize/perf_map.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.hpp"
#include "base/writer.hpp"
#include "process/maps.hpp"
#include "process/module.hpp"

namespace unspool::symbolize {
namespace {

constexpr Error not_listed{ErrorKind::not_found, "the address is in no module"};
constexpr size_t tail_size = 64;

std::optional<uint64_t> take_hex_field(std::string_view& line) {
  line = drop_chars(line, line.find_first_not_of(' '));
  std::string_view field = take_until(line, ' ');
  if (field.starts_with("0x")) field.remove_prefix(2);
  if (field.empty() || field.size() > 16) return std::nullopt;
  uint64_t value = 0;
  for (const char letter : field) {
    const char lower = letter >= 'A' && letter <= 'F' ? static_cast<char>(letter | 0x20) : letter;
    const size_t digit = std::string_view("0123456789abcdef").find(lower);
    if (digit == std::string_view::npos) return std::nullopt;
    value = value << 4 | digit;
  }
  return value;
}

std::string_view read_at(const sys::File& file, uint64_t offset, std::span<char> buffer) {
  size_t size = 0;
  while (size < buffer.size()) {
    const long count = sys::call(SYS_pread64, file.descriptor(), buffer.data() + size,
                                 buffer.size() - size, offset + size);
    if (count <= 0) break;
    size += static_cast<size_t>(count);
  }
  return {buffer.data(), size};
}

/// Writes the ID by which a process knows itself, which in a container is not the one we see.
void write_inner_id(Writer& out, int process) {
  FixedString<64> path;
  process::write_proc_folder(path, process).text("status");
  char buffer[4096];
  const Result<sys::File> file = sys::File::open(path.c_str());
  for (std::string_view rest = file ? read_at(*file, 0, buffer) : ""; !rest.empty();) {
    const std::string_view line = take_until(rest, '\n');
    if (!line.starts_with("NStgid:")) continue;
    out.text(drop_chars(line, line.rfind('\t') + 1));
    return;
  }
  out.signed_decimal(process);
}

/// `path` lacks its suffix.
Result<sys::File> open_map(StringWriter& path, uid_t owner) {
  path.text(".map");
  struct stat status{};
  const long answer = sys::call(SYS_openat, AT_FDCWD, path.c_str(),
                                O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_NOFOLLOW);
  if (answer < 0) return not_listed;
  sys::File file(static_cast<int>(answer));
  if (sys::call(SYS_fstat, file.descriptor(), &status) < 0) return not_listed;
  if (status.st_uid == owner || status.st_uid == 0) return file;
  return Error{ErrorKind::mismatch, "the perf map file belongs to another user"};
}

/// Indexes whole lines, and terminates their names in place.
Status index_lines(std::span<char> text, Arena& arena, RangeIndex& index) {
  RangeIndex::Builder ranges;
  for (std::string_view rest(text.data(), text.size()); !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    const auto start = take_hex_field(line);
    const auto size = take_hex_field(line);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!start || !size || line.empty() || line[0] == '\0') continue;
    const auto name = static_cast<uint32_t>(line.data() - text.data());
    text[name + line.size()] = '\0';
    UNSPOOL_CHECK(ranges.add({*start, *start + *size}, name));
  }
  return ranges.build(arena, index);
}

}  // namespace

Result<sys::File> PerfMap::open_left_by(int process) {
  FixedString<64> path;
  path.text("/tmp/perf-").signed_decimal(process);
  return open_map(path, static_cast<uid_t>(sys::call(SYS_geteuid)));
}

Result<sys::File> PerfMap::open(int process) {
  if (process == process::Module::this_process)
    return open_left_by(static_cast<int>(sys::call(SYS_getpid)));
  FixedString<128> path;
  process::write_proc_folder(path, process);
  struct stat status{};
  if (sys::call(SYS_newfstatat, AT_FDCWD, path.c_str(), &status, 0) < 0) return not_listed;
  write_inner_id(path.text("root/tmp/perf-"), process);
  return open_map(path, status.st_uid);
}

Result<const PerfMap::Part*> PerfMap::catch_up(const sys::File& file, Arena& arena) {
  struct stat status{};
  if (sys::call(SYS_fstat, file.descriptor(), &status) < 0 || !S_ISREG(status.st_mode)) {
    return not_listed;
  }
  const auto size = static_cast<uint64_t>(status.st_size);
  if (size > max_file_size) return Error{ErrorKind::too_large, "the perf map file is over 1 GiB"};

  const Part* known = latest_.load(std::memory_order_acquire);
  char tail[tail_size];
  if (known != nullptr &&
      (known->inode != status.st_ino || known->end > size ||
       read_at(file, known->end - known->tail.size(), {tail, known->tail.size()}) != known->tail)) {
    known = nullptr;
  }
  const uint64_t start = known == nullptr ? 0 : known->end;
  PageVector<char> buffer;
  if (!buffer.reserve(size - start)) return out_of_memory;
  std::string_view fresh = read_at(file, start, {buffer.begin(), size - start});
  fresh = first_chars(fresh, fresh.rfind('\n') + 1);  // The last line may be half written.
  if (fresh.empty()) return known;

  UNSPOOL_TRY(text, arena.copy(std::span(fresh)));
  UNSPOOL_TRY(last,
              arena.copy(drop_chars(fresh, fresh.size() - std::min(fresh.size(), tail_size))));
  auto* part =
      arena.create<Part>(Part{known, status.st_ino, start + text.size(), last, text.data()});
  if (part == nullptr) return out_of_memory;
  UNSPOOL_CHECK(index_lines(text, arena, part->ranges));
  latest_.store(part, std::memory_order_release);
  return part;
}

Result<Symbol> PerfMap::find(const sys::File& file, Address address, Arena& arena) {
  UNSPOOL_TRY(latest, catch_up(file, arena));
  for (const Part* part = latest; part != nullptr; part = part->earlier) {
    const RangeIndex::Entry* last = nullptr;
    part->ranges.find(address, [&](const RangeIndex::Entry& entry) {
      if (last == nullptr || entry.value > last->value) last = &entry;
      return false;
    });
    if (last != nullptr) {
      return Symbol{part->names + last->value, last->range.start, last->range.size()};
    }
  }
  return not_listed;
}

Result<Symbol> PerfMap::find(int process, Address address, Arena& arena) {
  if (process == process::Module::no_process) return not_listed;
  UNSPOOL_TRY(file, open(process));
  return find(file, address, arena);
}

}  // namespace unspool::symbolize
