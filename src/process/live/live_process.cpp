#include "process/live/live_process.hpp"

#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "process/file_mapping.hpp"
#include "process/image_in_memory.hpp"
#include "process/maps.hpp"

namespace unspool::process {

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

  const auto is_code = [this](Address address) { return had_code_at(address); };
  UNSPOOL_CHECK(add_mapped_modules(mappings.span(), thread, is_code, modules()));
  const Result<Module> module = copy_vdso(buffered_, vdso, modules().arena());
  return module ? modules().add(*module) : Status();
}

bool LiveProcess::had_code_at(Address address) const {
  const AddressRange* found = std::ranges::upper_bound(code_, address, {}, &AddressRange::end);
  return found != code_.end() && found->contains(address);
}

std::string_view LiveProcess::name() {
  FixedString<48> link;
  write_proc_folder(link, proc_id()).text("exe");
  char path[PATH_MAX];
  name_.clear();
  name_.text(base_name(without_deleted_mark(sys::read_link(link.c_str(), path).value_or(""))));
  return name_.view();
}

}  // namespace unspool::process
