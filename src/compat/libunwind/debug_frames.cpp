#include "compat/libunwind/debug_frames.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "arch/host.hpp"
#include "base/mapped_file.hpp"
#include "compat/libunwind/proc_info.hpp"
#include "symbolize/lazy_map.hpp"
#include "symbolize/symbolizer.hpp"
#include "unwind/tables/file_tables.hpp"

namespace unspool::libunwind {
namespace {

/// A format of our own. It keeps its `KeptFile` in `next` and the bias in `gp`, since callers do
/// not agree on where the later members are.
constexpr int32_t file_format = 0x75730001;

/// Stays for the life of the process, since nothing tells us when its user is done.
struct KeptFile {
  unwind::FileTables tables;
  /// Where the page is that the file's code starts on, and where that code ends.
  FileAddress code_page = 0;
  FileAddress code_end = 0;
  /// By their start.
  symbolize::LazyMap<dwarf::Fde> fdes;
};

constinit Arena arena;
constinit symbolize::LazyMap<KeptFile> files;

Status load(const char* path, KeptFile& kept) {
  UNSPOOL_TRY(file, MappedFile::open(path));
  UNSPOOL_TRY(image, elf::Image::parse(file.bytes()));
  if (image.machine() != arch::host.elf_machine) return dwarf::no_fde;
  UNSPOOL_TRY(tables, unwind::FileTables::load(image, arena));
  kept.tables = tables;
  for (size_t index = image.segment_count(); index-- > 0;) {
    const elf::Segment segment = image.segment(index);
    if (!segment.holds_code()) continue;
    kept.code_page = align_down(segment.address, sys::auxiliary_value(AT_PAGESZ));
    kept.code_end = segment.address + segment.memory_size;
  }
  return arena.adopt(file.release());
}

/// A file that has been written to since counts as another.
Result<KeptFile*> file_at(const char* path) {
  struct stat status{};
  if (const long answer = sys::call(SYS_newfstatat, AT_FDCWD, path, &status, 0); answer < 0)
    return sys::error_from(answer);
  uint64_t key = mix(mix(status.st_dev) ^ status.st_ino);
  for (const int64_t part : {status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec})
    key = mix(key ^ static_cast<uint64_t>(part));
  return files.get(arena, key, [&](KeptFile& fresh) {
    Status loaded = out_of_memory;
    static_cast<void>(symbolize::on_symbolizer_stack([&] { loaded = load(path, fresh); }));
    return loaded;
  });
}

}  // namespace

bool is_table_of_file(const unw_dyn_info_t& table) { return table.format == file_format; }

Status search_file(const unw_dyn_info_t& table, process::Memory& target, Address ip,
                   bool need_unwind_info, unw_proc_info_t& info) {
  KeptFile& file = *reinterpret_cast<KeptFile*>(table.next);
  const uint64_t bias = table.gp;
  UNSPOOL_TRY(fde, file.tables.find(ip - bias));
  describe(fde, bias, 0, target, info);
  if (!need_unwind_info) return {};
  UNSPOOL_TRY(kept, file.fdes.get(arena, fde.range.start, [&](dwarf::Fde& fresh) {
    fresh = fde;
    return Status();
  }));
  attach(info, InfoKind::file_fde, to_address(kept));
  return {};
}

}  // namespace unspool::libunwind

using namespace unspool;
using namespace unspool::libunwind;

/// Returns 1 if the file has tables, and otherwise `found`. `start` and `end` bound its code.
int unw_find_debug_frame(int found, unw_dyn_info_t* table, unw_word_t /*ip*/, unw_word_t base,
                         const char* path, unw_word_t start, unw_word_t end) {
  const Result<KeptFile*> file = path != nullptr ? file_at(path) : dwarf::no_fde;
  if (!file) return found;
  table->next = reinterpret_cast<unw_dyn_info_t*>(*file);
  table->start_ip = start;
  table->end_ip = end;
  // perf gives the code's start for the bias, which is right only if the code comes first. A range
  // that does start at the bias is long enough to reach the code's end.
  const bool is_codes_start = base == start && end - start < (*file)->code_end;
  table->gp = is_codes_start ? start - (*file)->code_page : base;
  table->format = file_format;
  return 1;
}
