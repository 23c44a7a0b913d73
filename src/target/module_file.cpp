#include "target/module_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <climits>

#include "base/mapped_file.hpp"
#include "base/page_vector.hpp"
#include "base/writer.hpp"
#include "target/maps.hpp"

namespace unspool::target {
namespace {

/// Tries one route after another, and keeps the most telling failure.
class FileSearch {
 public:
  FileSearch(const Module& module, Arena& arena, std::span<char> buffer)
      : module_(module), arena_(arena), route_(buffer) {}

  Result<ModuleFile> in_folder(std::string_view root) {
    file_.path = module_.path;
    UNSPOOL_CHECK(try_under(root));
    return file_;
  }

  Result<ModuleFile> in_process() {
    UNSPOOL_TRY(mapping, find_mapping());
    file_.path = mapping.path;
    if (module_.process != Module::this_process) {
      proc_route().text("root");
      file_.root = arena_.copy(route_.view()).value_or({});
    }
    // Without a build ID, nothing tells a deleted file from the one that took its name.
    const bool trust_path = !mapping.deleted || !module_.build_id.empty();
    if (trust_path && try_under(file_.root)) return file_;
    if (try_mapping(mapping.range) || try_program(mapping.path)) return file_;
    if (trust_path && !file_.root.empty() && !module_.build_id.empty() && try_under({}))
      return file_;
    if (module_.process == Module::this_process && !module_.build_id.empty() &&
        mapping.path != module_.path) {
      // Another library may have taken the place of one that was closed meanwhile.
      file_.path = module_.path;
      if (try_under({})) return file_;
    }
    if (mapping.deleted) return Error{ErrorKind::not_found, "the file was deleted or replaced"};
    return failure_;
  }

 private:
  /// The kernel's name for the file is absolute and follows renames, unlike the loader's.
  Result<Mapping> find_mapping() {
    Mapping found{.range = module_.range, .path = module_.path};
    const Status status = for_each_mapping(module_.process, [&](const Mapping& mapping) {
      if (mapping.range.end <= module_.range.start) return true;
      if (!mapping.range.overlaps(module_.range)) return false;
      if (mapping.inode == 0) return true;
      found = mapping;
      found.path = arena_.copy(mapping.path).value_or(module_.path);
      return false;
    });
    // Without /proc, or once the process is gone, the path is still worth a try.
    if (!status && status.error().kind == ErrorKind::no_memory) return status.error();
    return found;
  }

  Writer& proc_route() {
    route_.clear();
    return write_proc_folder(route_, module_.process);
  }

  Status try_under(std::string_view root) {
    route_.clear();
    route_.text(root).text(root.empty() || file_.path.starts_with('/') ? "" : "/").text(file_.path);
    const Status status = try_route();
    if (!status && failure_.kind != ErrorKind::mismatch) failure_ = status.error();
    return status;
  }

  /// Needs a capability that most processes lack.
  Status try_mapping(AddressRange range) {
    route_.clear();
    // Only a process has this folder, and not its threads.
    if (module_.process == Module::this_process) {
      route_.text("/proc/self/");
    } else {
      proc_route();
    }
    route_.text("map_files/").hex(range.start).character('-').hex(range.end);
    return try_route();
  }

  Status try_program(std::string_view path) {
    proc_route().text("exe");
    if (!module_.build_id.empty()) return try_route();
    UNSPOOL_TRY(buffer, arena_.array<char>(PATH_MAX));
    UNSPOOL_TRY(program, sys::read_link(route_.c_str(), buffer));
    if (without_deleted_mark(program) != path) return failure_;
    return try_route();
  }

  Status try_route() {
    if (!route_.fits()) return Error{ErrorKind::too_large, "file name too long"};
    // A core or a saved report may name a device, and merely opening some has an effect.
    struct stat status{};
    if (module_.process != Module::this_process &&
        sys::call(SYS_newfstatat, AT_FDCWD, route_.c_str(), &status, 0) == 0 &&
        !S_ISREG(status.st_mode)) {
      return Error{ErrorKind::unsupported, "not a regular file"};
    }
    UNSPOOL_TRY(mapped, MappedFile::open(route_.c_str()));
    UNSPOOL_TRY(image, elf::Image::parse(mapped.bytes()));
    if (!module_.build_id.empty() && image.build_id() != module_.build_id) {
      return Error{ErrorKind::mismatch, "the file has another build ID"};
    }
    file_.image = image;
    return arena_.adopt(mapped.release());
  }

  const Module& module_;
  Arena& arena_;
  StringWriter route_;
  ModuleFile file_;
  Error failure_{ErrorKind::not_found, "no such file or directory"};
};

}  // namespace

Result<ModuleFile> open_module_file(const Module& module, Arena& arena, std::string_view sysroot) {
  if (!module.image.empty()) {
    UNSPOOL_TRY(image, elf::Image::parse(module.image));
    return ModuleFile{image, module.path, {}};
  }
  constexpr size_t route_size = size_t{2} * PATH_MAX;
  PageVector<char> buffer;
  if (!buffer.reserve(route_size)) return out_of_memory;
  FileSearch search(module, arena, {buffer.begin(), route_size});
  if (module.process != Module::no_process) return search.in_process();
  UNSPOOL_TRY(file, search.in_folder(sysroot));
  file.root = sysroot;
  return file;
}

}  // namespace unspool::target
