#include "cli/profile_output.hpp"

#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <iomanip>

#include "cli/replace_file.hpp"
#include "tools/formatted.hpp"
#include "tools/profile/print.hpp"

namespace unspool::cli {
namespace {

namespace fs = std::filesystem;

Failure cannot_write(const std::string& path, std::string_view cause) {
  return Failure(formatted("cannot write {}: {}", path, cause));
}

/// A name with no suffix may be the program's or a Makefile's, given in the wrong place.
bool is_new_or_a_graph(const std::string& path) {
  if (std::error_code error; !fs::is_regular_file(path, error) || fs::is_empty(path, error))
    return true;
  std::string first_word;
  std::ifstream(path) >> std::setw(8) >> first_word;
  return first_word == "<?xml";
}

std::string writable_path(const std::string& given) {
  std::error_code error;
  const bool exists = fs::exists(given, error);
  if (exists && !fs::is_regular_file(given, error)) throw cannot_write(given, "not a regular file");
  fs::path path = fs::absolute(given);
  // The last link may lead to a file that is yet to be made. A circle fails below.
  for (int links = 0; links < 40 && !exists && fs::is_symlink(path, error); ++links)
    path = path.parent_path() / fs::read_symlink(path);
  path = fs::weakly_canonical(path, error);
  if (error) throw cannot_write(given, error.message());
  if ((exists && access(path.c_str(), W_OK) != 0) ||
      access((path.parent_path() / ".").c_str(), W_OK) != 0)
    throw cannot_write(given, std::strerror(errno));
  return path;
}

}  // namespace

Option profile_output_option(std::vector<std::string>& paths, std::string_view when_absent) {
  return {"-o,--output", "FILE",
          formatted("Write a flame graph (.svg), folded stacks (.folded) or pprof's format "
                    "(.pb.gz); may be repeated{}",
                    when_absent),
          &paths};
}

ProfileOutput::Format ProfileOutput::format_of(const std::string& path) {
  if (path.ends_with(".folded")) return Format::folded;
  if (path.ends_with(".pb.gz")) {
    if (tools::can_print_pprof()) return Format::pprof;
    throw cannot_write(path, "unspool was built without protozero or libdeflate");
  }
  const fs::path name = fs::path(path).filename();
  const bool is_plain = !name.empty() && name != "-" && !name.has_extension();
  if (path.ends_with(".svg") || (is_plain && is_new_or_a_graph(path))) return Format::flame_graph;
  throw Failure(
      "--output: expected a name that ends in .svg, .folded or .pb.gz, not '" + path + "'",
      exit_usage);
}

ProfileOutput::ProfileOutput(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    const Format format = format_of(path);
    files_.push_back({path, writable_path(path), format});
  }
}

bool ProfileOutput::write(const tools::Profile& profile) const {
  const tools::CallTree tree(profile);
  std::vector<std::string> messages;
  bool has_written_all = true;
  for (const File& file : files_) {
    const auto try_write = [&](const std::string& path, const std::string& shown) {
      try {
        replace_file(path, [&](Writer& out) {
          if (file.format == Format::flame_graph) print_flame_graph(out, profile, tree);
          if (file.format == Format::folded) print_folded(out, tree);
          if (file.format == Format::pprof) print_pprof(out, profile);
        });
        messages.push_back("wrote " + shown);
        return true;
      } catch (const Failure& failure) {
        messages.emplace_back(cannot_write(shown, failure.what()).what());
        return false;
      }
    };
    if (try_write(file.path, file.given)) continue;
    has_written_all = false;
    // The run may have been long, and the program may have removed the folder.
    std::error_code error;
    std::string spare = fs::temp_directory_path(error) / "unspool-XXXXXX";
    if (error || mkdtemp(spare.data()) == nullptr) continue;
    const fs::path elsewhere = spare / fs::path(file.path).filename();
    if (!try_write(elsewhere, elsewhere)) rmdir(spare.c_str());
  }
  // Last, since standard error may be a pipe that nobody reads.
  {
    char buffer[4096];
    DescriptorWriter out(STDERR_FILENO, buffer);
    print_top_functions(out, profile, tree);
  }
  for (const std::string& message : messages) print_error(message);
  return has_written_all;
}

}  // namespace unspool::cli
