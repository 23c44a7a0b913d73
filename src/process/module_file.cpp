#include "process/module_file.hpp"

#include <climits>

#include "base/mapped_file.hpp"
#include "base/page_vector.hpp"
#include "base/system.hpp"
#include "base/writer.hpp"
#include "process/maps.hpp"
#include "process/module_identity.hpp"

namespace unspool::process {
namespace {

void write_route_to_mapping(Writer& out, int process, AddressRange range) {
  // Only a process has this folder, and not its threads.
  if (process == Module::this_process) {
    out.text("/proc/self/");
  } else {
    write_proc_folder(out, process);
  }
  out.text("map_files/").hex(range.start).character('-').hex(range.end);
}

/// Looks for a module's file by one path after another, and keeps the most telling failure.
class RouteSearch {
 public:
  static constexpr size_t buffer_size = size_t{4} * PATH_MAX;

  RouteSearch(const Module& module, Arena& arena, std::span<char, buffer_size> buffer)
      : module_(module),
        arena_(arena),
        route_(buffer.first(buffer_size / 2)),
        links_{buffer.subspan(buffer_size / 2, PATH_MAX), buffer.last(PATH_MAX)} {}

  Result<ModuleFile> in_folder(std::string_view root) {
    file_.path = module_.path;
    UNSPOOL_CHECK(try_under(root));
    return file_;
  }

  Result<ModuleFile> in_process() {
    if (module_.process != Module::this_process) {
      proc_route().text("root");
      file_.root = arena_.copy(route_.view()).value_or({});
    }
    const Status usual = try_known_path();
    if (usual) return file_;
    if (is_transient(usual.error())) return usual.error();

    UNSPOOL_TRY(mapping, find_mapping());
    file_.path = mapping.path;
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
  /// Spares a search of the process's mappings, whose number grows with that of its modules.
  Status try_known_path() {
    file_.path = module_.path;
    route_under(file_.root);
    UNSPOOL_TRY(file, open_route());
    std::string_view path = module_.path;
    if (module_.process == Module::this_process) {
      proc_route().text("fd/").decimal(static_cast<uint64_t>(file.descriptor()));
      UNSPOOL_TRY(real_path, sys::read_link(route_.c_str(), links_[0]));
      path = real_path;
    }
    UNSPOOL_TRY(mapped, MappedFile::from_descriptor(file.descriptor()));
    UNSPOOL_TRY(image, parse(mapped));
    if (module_.build_id.empty() && read_mapped_path(module_, image, links_[1]) != path)
      return failure_;
    UNSPOOL_TRY(kept_path, arena_.copy(without_deleted_mark(path)));
    file_.path = kept_path;
    return keep(image, mapped);
  }

  /// The kernel's name for the file is absolute and follows renames, unlike the loader's.
  Result<Mapping> find_mapping() {
    Mapping found{.range = module_.range, .path = module_.path};
    const Status status = for_each_mapping(module_.process, [&](const Mapping& mapping) {
      if (mapping.range.end <= module_.range.start) return true;
      if (!mapping.range.overlaps(module_.range)) return false;
      if (mapping.inode == 0) return true;
      // Code that has been moved to huge pages lies in a deleted file, before the module's own.
      if (found.inode != 0 && mapping.deleted && mapping.path != module_.path) return true;
      found = mapping;
      found.path = arena_.copy(mapping.path).value_or(module_.path);
      return mapping.deleted && mapping.path != module_.path;
    });
    // Without /proc, or once the process is gone, the path is still worth a try.
    if (!status && status.error().kind == ErrorKind::no_memory) return status.error();
    return found;
  }

  Writer& proc_route() {
    route_.clear();
    return write_proc_folder(route_, module_.process);
  }

  void route_under(std::string_view root) {
    route_.clear();
    route_.text(root).text(root.empty() || file_.path.starts_with('/') ? "" : "/").text(file_.path);
  }

  Status try_under(std::string_view root) {
    route_under(root);
    const Status status = try_route();
    if (!status && failure_.kind != ErrorKind::mismatch) failure_ = status.error();
    return status;
  }

  /// Needs a capability that most processes lack.
  Status try_mapping(AddressRange range) {
    route_.clear();
    write_route_to_mapping(route_, module_.process, range);
    return try_route();
  }

  Status try_program(std::string_view path) {
    proc_route().text("exe");
    if (!module_.build_id.empty()) return try_route();
    UNSPOOL_TRY(program, sys::read_link(route_.c_str(), links_[0]));
    if (without_deleted_mark(program) != path) return failure_;
    return try_route();
  }

  Status try_route() {
    UNSPOOL_TRY(file, open_route());
    UNSPOOL_TRY(mapped, MappedFile::from_descriptor(file.descriptor()));
    UNSPOOL_TRY(image, parse(mapped));
    return keep(image, mapped);
  }

  Result<sys::File> open_route() {
    if (!route_.fits()) return Error{ErrorKind::too_large, "file name too long"};
    return sys::File::open_regular(route_.c_str());
  }

  Result<elf::Image> parse(const MappedFile& mapped) const {
    UNSPOOL_TRY(image, elf::Image::parse(mapped.bytes()));
    if (!is_file_of(module_, image, nullptr)) {
      return Error{ErrorKind::mismatch, "the file has another build ID"};
    }
    return image;
  }

  Status keep(const elf::Image& image, MappedFile& mapped) {
    file_.image = image;
    file_.modified = mapped.modified();
    return arena_.adopt(mapped.release());
  }

  const Module& module_;
  Arena& arena_;
  StringWriter route_;
  std::span<char> links_[2];
  ModuleFile file_;
  Error failure_{ErrorKind::not_found, "no such file or directory"};
};

}  // namespace

std::optional<std::string_view> read_mapped_path(const Module& module, const elf::Image& headers,
                                                 std::span<char> buffer) {
  const std::optional<elf::Segment> first = headers.find_segment(PT_LOAD);
  if (!first) return std::nullopt;
  const Address start = module.bias + first->address;
  const size_t page = sys::page_size();
  FixedString<80> link;
  write_route_to_mapping(link, module.process,
                         {align_down(start, page), align_up(start + first->file_size, page)});
  // Anyone may read the link, though not follow it.
  const Result<std::string_view> path = sys::read_link(link.c_str(), buffer);
  return path ? std::optional(*path) : std::nullopt;
}

Result<ModuleFile> open_module_file(const Module& module, Arena& arena, std::string_view sysroot) {
  if (!module.image.empty()) {
    UNSPOOL_TRY(image, elf::Image::parse(module.image));
    return ModuleFile{image, module.path, {}, module.image_modified};
  }
  PageVector<char> buffer;
  if (!buffer.reserve(RouteSearch::buffer_size)) return out_of_memory;
  RouteSearch search(
      module, arena,
      std::span<char, RouteSearch::buffer_size>(buffer.begin(), RouteSearch::buffer_size));
  if (module.process != Module::no_process) return search.in_process();
  UNSPOOL_TRY(file, search.in_folder(sysroot));
  file.root = sysroot;
  return file;
}

}  // namespace unspool::process
