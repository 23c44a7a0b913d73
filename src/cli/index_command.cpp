// unspool index: writes a GSYM index of a program or library.

#include <unistd.h>

#include <filesystem>
#include <memory>
#include <mutex>

#include "base/mapped_file.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/replace_file.hpp"
#include "tools/debug_files.hpp"
#include "tools/formatted.hpp"
#include "tools/index/build.hpp"
#include "tools/progress.hpp"

namespace unspool::cli {
namespace {

struct IndexArguments {
  std::string file;
  std::string output;
  tools::FilePlaces debug_files;
};

/// Keeps progress and warnings apart on standard error. Thread-safe.
class Messages {
 public:
  Messages() {
    if (isatty(STDERR_FILENO) != 0) progress_.emplace(STDERR_FILENO);
  }

  void show_progress(std::string_view step, size_t done, size_t count) {
    if (!progress_) return;
    const std::scoped_lock lock(mutex_);
    progress_->show([&] { return formatted("{}: {}%", step, 100 * done / count); });
  }

  void warn(const std::string& message) {
    const std::scoped_lock lock(mutex_);
    if (progress_) progress_->erase();
    cli::warn(message);
  }

 private:
  std::mutex mutex_;
  std::optional<tools::Progress> progress_;
};

std::string index_of(const IndexArguments& arguments) {
  Messages messages;
  const tools::Warn warn = [&](const std::string& message) { messages.warn(message); };
  tools::DebugFiles files(arguments.debug_files, warn, symbolize::IndexUse::never);
  const Result<symbolize::Binary*> binary = files.symbolizer().open(arguments.file.c_str());
  if (!binary) throw Failure(formatted("{}: {}", arguments.file, binary.error().message));
  try {
    return tools::index::build(**binary, [&](std::string_view step, size_t done, size_t count) {
      messages.show_progress(step, done, count);
    });
  } catch (const tools::InputError& error) {
    throw Failure(formatted("{}: {}", arguments.file, error.what()));
  }
}

/// Once the program is stripped, an earlier index may be all that is left of its lines.
void check_replaceable(const std::string& output, const gsym::Index& fresh) {
  const Result<MappedFile> file = MappedFile::open(output.c_str());
  if (!file) return;
  if (elf::Image::parse(file->bytes())) throw Failure("an ELF file is not replaced by an index");
  const Result<gsym::Index> old = gsym::Index::parse(file->bytes());
  if (!old || old->uuid().empty() || old->uuid() != fresh.uuid()) return;
  if (old->has_lines() && (!fresh.has_lines() || (fresh.is_partial() && !old->is_partial())))
    throw Failure("it is kept, since it tells more of this build than a new index would");
}

int write_index(const IndexArguments& arguments) {
  const std::string output = arguments.output.empty() ? arguments.file + ".gsym" : arguments.output;
  if (std::error_code ignored; std::filesystem::equivalent(arguments.file, output, ignored))
    throw Failure(output + ": the index would replace the file that it is made from");
  const std::string bytes = index_of(arguments);
  const gsym::Index index = *gsym::Index::parse(as_bytes(bytes));
  if (!index.has_lines())
    warn(arguments.file + ": no debug information, so the index has no lines");
  if (index.uuid().empty()) {
    warn(arguments.file +
         ": it has no build ID, so its index is found only in a .gsym section (the linker's "
         "--build-id gives it one)");
  }
  try {
    check_replaceable(output, index);
    replace_file(output, {bytes});
  } catch (const Failure& failure) {
    throw Failure(formatted("{}: {}", output, failure.what()));
  }
  return 0;
}

Command describe() {
  const auto arguments = std::make_shared<IndexArguments>();
  Command command{
      .name = "index",
      .summary = "Write an index that names a file's addresses at once",
      .details =
          "The index is in LLVM's GSYM format, and has functions, lines and inlined calls. Every "
          "command, library and crash report finds it by itself: as FILE.gsym, in a section named "
          ".gsym, or by build ID in the debug folders. The program may then be stripped.",
      .options = {{"FILE", "", "The program, library or debug file", &arguments->file, true},
                  {"-o,--output", "FILE", "Where to write it (FILE.gsym)", &arguments->output}},
      .examples = {"unspool index ./server  # writes server.gsym; server may then be stripped",
                   "unspool index libshop.so --debug-dir symbols -o indexes/libshop.so.gsym"},
      .run = [arguments] { return write_index(*arguments); }};
  add_file_options(command, arguments->debug_files);
  return command;
}

const Registration registration(describe);

}  // namespace
}  // namespace unspool::cli
