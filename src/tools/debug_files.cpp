#include "tools/debug_files.hpp"

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "base/mapped_file.hpp"
#include "symbolize/binary.hpp"
#include "symbolize/debug_file_search.hpp"
#include "tools/debuginfod.hpp"
#include "tools/parallel.hpp"

namespace unspool::tools {
namespace {

namespace fs = std::filesystem;

/// The files in the debug folders that have one build ID.
struct Build {
  std::string with_dwarf;
  std::string with_symbols;
  std::string with_code;
};
using Builds = std::map<std::string, Build>;

std::string key_of(const elf::BuildId& id) { return std::string(as_text(id.bytes())); }

void add_file(const std::string& path, Builds& builds) {
  const Result<MappedFile> file = MappedFile::open(path.c_str());
  const Result<elf::Image> image = file ? elf::Image::parse(file->bytes()) : file.error();
  // A core holds the notes of other files.
  if (!image || !image->section_table() || image->type() == ET_CORE) return;
  Build& build = builds[key_of(image->build_id())];
  if (symbolize::has_debug_information(*image)) build.with_dwarf = path;
  if (image->find_section(".symtab")) build.with_symbols = path;
  const auto text = image->find_section(".text");
  if (text ? text->type != SHT_NOBITS : image->section_count() == 0) build.with_code = path;
}

Builds scan(const std::vector<std::string>& folders, const std::vector<std::string>& files,
            const Warn& warn) {
  Builds builds;
  for (const std::string& file : files) add_file(file, builds);
  for (const std::string& folder : folders)
    for_each_file_under(folder, warn, [&](const std::string& path) { add_file(path, builds); });
  return builds;
}

/// Their paths by their UUIDs. Every binary looks for one, so other files are not opened.
std::map<std::string, std::string> scan_for_indexes(const std::vector<std::string>& folders,
                                                    const Warn& warn) {
  std::map<std::string, std::string> paths;
  const auto add = [&](const std::string& path) {
    if (!path.ends_with(".gsym")) return;
    const Result<MappedFile> file = MappedFile::open(path.c_str());
    const Result<gsym::Index> index = file ? gsym::Index::parse(file->bytes()) : file.error();
    if (!index) return warn(path + ": " + index.error().message);
    std::string& known = paths[key_of(index->uuid())];
    if (known.empty() || index->has_lines()) known = path;
  };
  for (const std::string& folder : folders) for_each_file_under(folder, [](const auto&) {}, add);
  return paths;
}

void require_folder(const std::string& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) return;
  throw InputError(path + ": " + (error ? error.message() : "not a directory"));
}

}  // namespace

void for_each_file_under(const std::string& folder, const Warn& warn,
                         FunctionRef<void(const std::string&)> visit) {
  std::error_code error;
  fs::recursive_directory_iterator next(folder, fs::directory_options::skip_permission_denied,
                                        error);
  for (; !error && next != end(next); next.increment(error)) {
    if (std::error_code ignored; next->is_regular_file(ignored)) visit(next->path());
  }
  if (error) warn(folder + ": " + error.message());
}

class DebugFiles::Finder final : public symbolize::SearchHooks {
 public:
  Finder(FilePlaces places, Warn warn)
      : places_(std::move(places)),
        warn_(std::move(warn)),
        folders_(places_.debug_folders.begin(), places_.debug_folders.end()) {
    for (const std::string& folder : places_.debug_folders) require_folder(folder);
    if (!places_.sysroot.empty()) require_folder(places_.sysroot);
  }

  symbolize::SearchOptions options(symbolize::IndexUse index_use, bool demangle) {
    return {.debug_folders = folders_,
            .sysroot = places_.sysroot,
            .hooks = this,
            .demangle = demangle,
            .index_use = places_.ignores_indexes ? symbolize::IndexUse::never : index_use};
  }

  void offer(const std::string& path) { offered_.push_back(path); }

  std::string_view find(FileKind kind, const elf::BuildId& build_id) override {
    if (build_id.empty()) return {};
    const std::scoped_lock lock(mutex_);
    const auto [answer, is_new] = answers_.try_emplace({kind, key_of(build_id)});
    if (is_new) answer->second = search(kind, build_id);
    return answer->second;
  }

  void warn(std::string_view path, const Error& cause) override {
    const std::scoped_lock lock(mutex_);
    warn_once(std::string(path) + ": " + cause.message);
  }

 private:
  void warn_once(const std::string& message) {
    if (warnings_.insert(message).second) warn_(message);
  }

  std::string search_index(const elf::BuildId& build_id) {
    if (!indexes_) {
      indexes_ = scan_for_indexes(places_.debug_folders,
                                  [this](const std::string& message) { warn_once(message); });
    }
    return (*indexes_)[key_of(gsym::Index::uuid_for(build_id))];
  }

  std::string search(FileKind kind, const elf::BuildId& build_id) {
    if (kind == FileKind::index) return search_index(build_id);
    if (!builds_) builds_ = scan(places_.debug_folders, offered_, warn_);
    const Build& local = (*builds_)[key_of(build_id)];
    const bool is_debug_file = kind != FileKind::executable;
    std::string path = is_debug_file ? local.with_dwarf : local.with_code;
    if (path.empty() && kind != FileKind::local_debug_file)
      path = debuginfod_.fetch(kind, build_id);
    return path.empty() && is_debug_file ? local.with_symbols : path;
  }

  FilePlaces places_;
  Warn warn_;
  std::vector<std::string_view> folders_;
  std::vector<std::string> offered_;
  std::mutex mutex_;
  std::optional<Builds> builds_;
  std::optional<std::map<std::string, std::string>> indexes_;
  Debuginfod debuginfod_{warn_};
  std::map<std::pair<FileKind, std::string>, std::string> answers_;
  std::set<std::string> warnings_;
};

DebugFiles::DebugFiles(const FilePlaces& places, const Warn& warn, symbolize::IndexUse index_use,
                       bool demangle)
    : finder_(std::make_unique<Finder>(places, warn)),
      symbolizer_(std::make_unique<symbolize::Symbolizer>(finder_->options(index_use, demangle))) {}

DebugFiles::~DebugFiles() = default;

void DebugFiles::preload(symbolize::Binary& binary) {
  binary.find_files();
  in_parallel(symbolize::Binary::preload_steps, [&](size_t step) { binary.preload(step); });
  binary.prepare();
}

void DebugFiles::preload(const report::Report& report) {
  std::vector<const process::Module*> modules;
  report.for_each_module_with_frames(
      [&](size_t index) { modules.push_back(&report.modules[index]); });
  preload(modules, report.values != resolve::ValueLevel::none);
}

void DebugFiles::preload(std::span<const process::Module* const> modules, bool has_values) {
  std::vector<symbolize::Binary*> binaries;
  std::set<symbolize::Binary*> seen;
  for (const process::Module* module : modules) {
    const auto binary = symbolizer_->binary_of(*module);
    if (binary && seen.insert(*binary).second) binaries.push_back(*binary);
  }
  for (symbolize::Binary* binary : binaries) binary->find_files();
  constexpr size_t steps = symbolize::Binary::preload_steps;
  in_parallel(binaries.size() * (steps + (has_values ? 1 : 0)), [&](size_t job) {
    symbolize::Binary& binary = *binaries[job % binaries.size()];
    const size_t step = job / binaries.size();
    step < steps ? binary.preload(step) : binary.preload_locations();
  });
}

void DebugFiles::offer(const std::string& path) { finder_->offer(path); }

std::string DebugFiles::find_executable(const elf::BuildId& build_id) {
  return std::string(finder_->find(symbolize::SearchHooks::FileKind::executable, build_id));
}

}  // namespace unspool::tools
