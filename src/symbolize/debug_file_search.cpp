#include "symbolize/debug_file_search.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <climits>
#include <initializer_list>

#include "base/text.hpp"
#include "base/writer.hpp"
#include "elf/codecs.hpp"
#include "elf/compression.hpp"
#include "symbolize/call.hpp"

namespace unspool::symbolize {
namespace {

constexpr std::string_view system_debug_folder = "/usr/lib/debug";

ByteReader read_section(const elf::Image& image, std::string_view name, Arena& arena) {
  const auto section = elf::find_debug_section(image, name);
  return image.reader(section ? section_contents(image, *section, arena).value_or({}) : Bytes());
}

Status check_debug_file(const elf::Image& image, const elf::BuildId& wanted) {
  UNSPOOL_CHECK(image.section_table());
  const elf::BuildId found = image.build_id();
  if (wanted.empty() || found.empty() || found == wanted) return {};
  return Error{ErrorKind::mismatch, "the debug file has another build ID and is not used"};
}

/// `image` must be a mapped file. Only a little of it is in the process's memory at any time.
Result<uint32_t> checksum_of(const elf::Image& image) {
  constexpr size_t step = size_t{2} << 20;
  const ElfFile file{.image = image, .is_mapped = true};
  uint32_t checksum = 0;
  for (Bytes rest = image.bytes(); !rest.empty();) {
    const Bytes part = rest.first(std::min(rest.size(), step));
    UNSPOOL_TRY(so_far, elf::codecs::debug_link_checksum(part, checksum));
    checksum = so_far;
    rest = rest.subspan(part.size());
    file.drop_pages(part);
  }
  return checksum;
}

struct SupplementLink {
  std::string_view path;
  Bytes id;
};

/// .debug_sup of DWARF 5, which both files have.
SupplementLink read_standard_link(const elf::Image& image, Arena& arena) {
  ByteReader in = read_section(image, ".debug_sup", arena);
  in.skip(3);  // The version, and which of the two files this is.
  return {in.string(), in.bytes(in.uleb128())};
}

}  // namespace

/// Tries paths until one passes the check, and remembers the most telling failure.
template <class File>
class DebugFileSearch::Attempts {
 public:
  using Check = typename File::Check;

  Attempts(const DebugFileSearch& search, const char* when_missing)
      : search_(search), result_(Error{ErrorKind::not_found, when_missing}) {}

  const Result<File>& result() const { return result_; }

  /// Takes back the file that was found.
  void reject(const Error& cause) {
    const std::string_view path = result_->path;
    result_ = cause;
    if (!is_transient(cause)) search_.context_->warn(path, cause);
  }

  /// Joins the parts with slashes. Does nothing once a file is found.
  void at(std::initializer_list<std::string_view> parts, Check check) {
    if (result_ || is_transient(result_.error())) return;
    path_.clear();
    for (const std::string_view part : parts) {
      const bool needs_slash = !part.empty() && !part.starts_with('/') && !path_.view().empty() &&
                               !path_.view().ends_with('/');
      path_.text(needs_slash ? "/" : "").text(part);
    }
    struct stat status{};
    if (!path_.fits() || sys::call(SYS_newfstatat, AT_FDCWD, path_.c_str(), &status, 0) < 0) return;
    // Several paths may lead to one file, which is refused only once.
    const std::pair identity(status.st_dev, status.st_ino);
    if (std::exchange(last_tried_, identity) == identity) return;
    const Result<File> file = File::open(path_.c_str(), search_.context_->arena, check);
    if (!file && file.error().kind == ErrorKind::not_found) return;
    result_ = file;
    if (!file) search_.context_->warn(path_.view(), file.error());
  }

  /// A path as the binary's system knows it, then as ours does.
  void in_both_roots(std::string_view folder, std::string_view name, Check check) {
    if (name.starts_with('/')) folder = {};
    if (!search_.root_.empty()) at({search_.root_, folder, name}, check);
    at({folder, name}, check);
  }

  void in_debug_folders(std::string_view subfolder, std::string_view name, Check check) {
    for (const std::string_view folder : search_.context_->options.debug_folders) {
      at({folder, subfolder, name}, check);
    }
    if (!search_.root_.empty()) at({search_.root_, system_debug_folder, subfolder, name}, check);
    at({system_debug_folder, subfolder, name}, check);
  }

  void by_build_id(const elf::BuildId& id, Check check, std::string_view ending = ".debug") {
    if (id.empty()) return;
    FixedString<2 * elf::BuildId::max_size + 16> name;
    name.hex_bytes(id.bytes().first(1)).text("/").hex_bytes(id.bytes().subspan(1)).text(ending);
    in_debug_folders(".build-id", name.view(), check);
  }

  void from_hooks(SearchHooks::FileKind kind, const elf::BuildId& id, Check check) {
    SearchHooks* hooks = search_.context_->options.hooks;
    if (result_ || hooks == nullptr || id.empty()) return;
    if (const std::string_view path = hooks->find(kind, id); !path.empty()) at({path}, check);
  }

 private:
  const DebugFileSearch& search_;
  Result<File> result_;
  FixedString<PATH_MAX> path_;
  std::pair<dev_t, ino_t> last_tried_;
};

bool has_debug_information(const elf::Image& image) {
  return elf::find_debug_section(image, ".debug_info").value_or(elf::Section()).size != 0;
}

Result<ElfFile> DebugFileSearch::debug_file(bool may_download) const {
  const elf::BuildId& id = binary_->build_id;
  const auto same_build = [&](const elf::Image& image) { return check_debug_file(image, id); };
  Attempts<ElfFile> attempts(*this, no_debug_information.message);
  attempts.by_build_id(id, same_build);

  ByteReader link = read_section(binary_->image, ".gnu_debuglink", context_->arena);
  const std::string_view name = link.string();
  link.seek(align_up(link.offset(), 4));
  const uint32_t checksum = link.u32();
  const auto same_checksum = [&](const elf::Image& image) -> Status {
    UNSPOOL_CHECK(same_build(image));
    // The link may have the binary's own name, and so lead back to it.
    if (!has_debug_information(image) && image.find_section(".gnu_debuglink")) {
      return no_debug_information;
    }
    const Result<uint32_t> actual = checksum_of(image);
    // Where there is no way to compute it, equal build IDs have to do.
    if (!actual) return !id.empty() && image.build_id() == id ? Status() : actual.error();
    if (*actual == checksum) return {};
    return Error{ErrorKind::mismatch, "the debug file has another checksum and is not used"};
  };
  if (link.ok() && !name.empty()) {
    const std::string_view folder = directory_name(binary_->real_path);
    for (const std::string_view beside : {folder, directory_name(binary_->path)}) {
      attempts.at({root_, beside, name}, same_checksum);
      attempts.at({root_, beside, ".debug", name}, same_checksum);
      attempts.in_debug_folders(beside, name, same_checksum);
      if (binary_->path == binary_->real_path) break;
    }
    attempts.in_debug_folders({}, name, same_checksum);
  }
  using Kind = SearchHooks::FileKind;
  attempts.from_hooks(may_download ? Kind::debug_file : Kind::local_debug_file, id, same_build);
  return attempts.result();
}

Result<IndexFile> DebugFileSearch::index_file(IndexFile::Check check) const {
  Attempts<IndexFile> attempts(*this, no_index.message);
  for (const std::string_view path : {binary_->real_path, binary_->path}) {
    FixedString<NAME_MAX + 1> name;
    name.text(base_name(path)).text(".gsym");
    // The vDSO and generated code have a name, but no folder.
    if (binary_->is_mapped || binary_->image.bytes().empty())
      attempts.in_both_roots(directory_name(path), name.view(), check);
    if (binary_->path == binary_->real_path) break;
  }
  attempts.by_build_id(binary_->build_id, check, ".gsym");
  attempts.from_hooks(SearchHooks::FileKind::index, binary_->build_id, check);
  return attempts.result();
}

Result<IndexFile> DebugFileSearch::index() const {
  const elf::BuildId& id = binary_->build_id;
  const auto same_id = [&](const gsym::Index& index) -> Status {
    if (index.uuid() == gsym::Index::uuid_for(id)) return {};
    return Error{ErrorKind::mismatch, "the index has another build ID and is not used"};
  };
  const Result<IndexFile> own = IndexFile::in_section_of(*binary_, context_->arena, same_id);
  if (own || is_transient(own.error())) return own;
  const bool has_section = own.error().kind != ErrorKind::not_found;
  if (has_section) context_->warn(binary_->path, own.error());

  const auto same_build = [&](const gsym::Index& index) -> Status {
    if (id.empty())
      return Error{ErrorKind::mismatch, "the index is not used, since no build ID vouches for it"};
    return same_id(index);
  };
  // One that has only symbols is the last choice.
  bool has_passed_one_over = false;
  const Result<IndexFile> found = index_file([&](const gsym::Index& index) -> Status {
    UNSPOOL_CHECK(same_build(index));
    if (index.has_lines()) return {};
    has_passed_one_over = true;
    return no_index;
  });
  if (!found && !is_transient(found.error()) && has_passed_one_over) return index_file(same_build);
  return !found && has_section && !is_transient(found.error()) ? own : found;
}

Result<ElfFile> DebugFileSearch::executable() const {
  Attempts<ElfFile> attempts(*this, "no file with this build ID");
  attempts.from_hooks(
      SearchHooks::FileKind::executable, binary_->build_id,
      [&](const elf::Image& image) { return check_debug_file(image, binary_->build_id); });
  return attempts.result();
}

Result<ElfFile> DebugFileSearch::supplement(const ElfFile& debug) const {
  Arena& arena = context_->arena;
  ByteReader in = read_section(debug.image, ".gnu_debugaltlink", arena);
  const bool is_gnu = !in.at_end();
  const SupplementLink link =
      is_gnu ? SupplementLink{in.string(), in.rest()} : read_standard_link(debug.image, arena);
  constexpr Error missing{ErrorKind::not_found, "its dwz supplement is missing"};
  if (link.path.empty()) return missing;

  const elf::BuildId id(link.id);
  const auto check = [&](const elf::Image& image) -> Status {
    UNSPOOL_CHECK(image.section_table());
    if (id == (is_gnu ? image.build_id() : elf::BuildId(read_standard_link(image, arena).id))) {
      return {};
    }
    return Error{ErrorKind::mismatch, "the dwz supplement has another build ID and is not used"};
  };
  Attempts<ElfFile> attempts(*this, missing.message);
  attempts.by_build_id(id, check);
  if (link.path.starts_with(system_debug_folder)) {
    attempts.in_debug_folders({}, drop_chars(link.path, system_debug_folder.size()), check);
  }
  attempts.in_both_roots(directory_name(debug.real_path), link.path, check);
  attempts.at({directory_name(debug.path), base_name(link.path)}, check);
  attempts.from_hooks(SearchHooks::FileKind::debug_file, id, check);
  if (!attempts.result()) context_->warn(debug.path, missing);
  return attempts.result();
}

Result<ElfFile> DebugFileSearch::package(const ElfFile& debug) const {
  const auto check = [](const elf::Image& image) { return image.section_table(); };
  Attempts<ElfFile> attempts(*this, "no .dwp file");
  for (const std::string_view path : {binary_->path, binary_->real_path, debug.path}) {
    FixedString<NAME_MAX + 1> name;
    name.text(base_name(path)).text(".dwp");
    attempts.in_both_roots(directory_name(path), name.view(), check);
    attempts.in_debug_folders({}, name.view(), check);
  }
  return attempts.result();
}

Status DebugFileSearch::split_file(std::string_view directory, std::string_view name,
                                   FunctionRef<Status(const ElfFile&)> take) const {
  constexpr Error missing{ErrorKind::not_found, "the .dwo file is missing"};
  const auto check = [](const elf::Image& image) { return image.section_table(); };
  Attempts<ElfFile> attempts(*this, missing.message);
  const auto is_taken = [&] {
    if (!attempts.result()) return false;
    const Status status = take(*attempts.result());
    if (!status) attempts.reject(status.error());
    return static_cast<bool>(status);
  };

  attempts.in_both_roots(directory, name, check);
  if (is_taken()) return {};
  for (const std::string_view moved : {name, base_name(name)}) {
    attempts.in_both_roots(directory_name(binary_->real_path), moved, check);
    if (is_taken()) return {};
    attempts.in_debug_folders({}, moved, check);
    if (is_taken()) return {};
  }
  if (attempts.result().error().kind == ErrorKind::not_found) context_->warn(name, missing);
  return attempts.result().error();
}

}  // namespace unspool::symbolize
