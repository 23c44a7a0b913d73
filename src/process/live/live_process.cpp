#include "process/live/live_process.hpp"

#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "process/file_mapping.hpp"
#include "process/image_in_memory.hpp"
#include "process/link_map.hpp"
#include "process/maps.hpp"

namespace unspool::process {
namespace {

std::string_view read_proc_link(int thread, std::string_view name, std::span<char> buffer) {
  FixedString<48> link;
  write_proc_folder(link, thread).text(name);
  return without_deleted_mark(sys::read_link(link.c_str(), buffer).value_or(""));
}

Address read_program_headers_address(int thread) {
  FixedString<48> path;
  write_proc_folder(path, thread).text("auxv");
  const Result<sys::File> file = sys::File::open(path.c_str());
  Elf64_auxv_t entries[64]{};
  if (!file || !file->read({reinterpret_cast<char*>(entries), sizeof entries})) return 0;
  const auto* found = std::ranges::find(entries, uint64_t{AT_PHDR}, &Elf64_auxv_t::a_type);
  return found != std::end(entries) ? found->a_un.a_val : 0;
}

}  // namespace

Status LiveProcess::open(int process) {
  set_id(process);
  return tasks_.open(process);
}

Status LiveProcess::list_modules(int thread) {
  buffered_.set_thread(thread);
  modules().clear();
  code_.clear();
  ScopedArena paths;
  PageVector<FileMapping> mappings;
  Address vdso = 0;
  bool has_memory = true;
  UNSPOOL_CHECK(for_each_mapping(thread, [&](const Mapping& mapping) {
    if (mapping.executable && !code_.push_back(mapping.range)) return has_memory = false;
    if (mapping.path == "[vdso]") vdso = mapping.range.start;
    if (mapping.inode == 0) return true;
    const Result<std::string_view> path = paths.copy(mapping.path);
    has_memory =
        path && mappings.push_back({mapping.range, mapping.offset, *path, mapping.deleted});
    return has_memory;
  }));
  if (!has_memory) return out_of_memory;

  const auto is_suspect = [&](AddressRange code) {
    return may_be_moved_code(code.start, vdso, mappings.span());
  };
  if (std::ranges::any_of(code_, is_suspect)) {
    char path[PATH_MAX];
    char folder[PATH_MAX];
    const ProgramPlace program{read_program_headers_address(thread),
                               read_proc_link(thread, "exe", path),
                               read_proc_link(thread, "cwd", folder)};
    UNSPOOL_CHECK(add_moved_modules(program, mappings.span(), thread, modules()));
  }
  const auto is_code = [this](Address address) { return had_code_at(address); };
  UNSPOOL_CHECK(add_mapped_modules(mappings.span(), thread, is_code, modules()));
  const Result<Module> module = copy_vdso(buffered_, vdso, modules().arena());
  return module ? modules().add(*module) : Status();
}

bool LiveProcess::had_code_at(Address address) const {
  const AddressRange* found = std::ranges::upper_bound(code_, address, {}, &AddressRange::end);
  return found != code_.end() && found->contains(address);
}

bool LiveProcess::had_generated_code() {
  return std::ranges::any_of(code_, [this](AddressRange code) {
    return !is_vsyscall_page(code.start) && !modules().index_at(code.start);
  });
}

std::string_view LiveProcess::name() {
  char path[PATH_MAX];
  name_.clear();
  name_.text(base_name(read_proc_link(proc_id(), "exe", path)));
  return name_.view();
}

}  // namespace unspool::process
