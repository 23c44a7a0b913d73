#include <poll.h>
#include <unistd.h>

#include <memory>

#include "base/text.hpp"
#include "cli/addr2line/output.hpp"
#include "cli/command.hpp"
#include "tools/debug_files.hpp"

namespace unspool::cli {
namespace {

constexpr size_t max_batch_size = size_t{1} << 18;
constexpr size_t max_line_size = size_t{1} << 20;
constexpr size_t buffer_size = size_t{64} << 10;

struct Arguments {
  std::string file = "a.out";
  std::string section;
  std::vector<std::string> addresses;
  Addr2lineFormat format;
  tools::FilePlaces debug_files;
  bool ignored_flag = false;
  std::string ignored_value;
};

/// Splits standard input into lines, and tells a batch from a conversation.
class LineInput {
 public:
  /// Waits for input and passes on its whole lines; false at the end of the input.
  bool read(FunctionRef<void(std::string_view)> take) {
    const size_t kept = pending_.size();
    pending_.resize(kept + buffer_size);
    ssize_t count = -1;
    do {
      count = ::read(STDIN_FILENO, pending_.data() + kept, buffer_size);
    } while (count < 0 && (errno == EINTR || (errno == EAGAIN && is_ready(-1))));
    if (count < 0) throw Failure(std::string("standard input: ") + sys::error_from(-errno).message);
    last_count_ = static_cast<size_t>(count);
    pending_.resize(kept + last_count_);

    const size_t whole = count == 0 ? pending_.size() : pending_.rfind('\n') + 1;
    for (std::string_view lines(pending_.data(), whole); !lines.empty();) {
      take(take_until(lines, '\n'));
    }
    pending_.erase(0, whole);
    if (pending_.size() > max_line_size) throw Failure("standard input: a line is over 1 MiB long");
    return count != 0;
  }

  /// Whether more is on its way. Only a writer of whole blocks gets a moment for its next.
  bool has_more() const {
    constexpr size_t block_size = 4096;
    constexpr int patience_ms = 2;
    return is_ready(last_count_ >= block_size ? patience_ms : 0);
  }

 private:
  static bool is_ready(int timeout_ms) {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    return poll(&input, 1, timeout_ms) != 0;
  }

  std::string pending_;
  size_t last_count_ = 0;
};

void answer_all(const Arguments& arguments, Writer& out) {
  const Addr2lineFormat& format = arguments.format;
  using enum symbolize::IndexUse;
  // Only JSON has columns.
  tools::DebugFiles files(arguments.debug_files, warn, format.json ? unless_dwarf_is_quick : always,
                          format.json || (format.demangle && format.functions));
  const Result<symbolize::Binary*> binary = files.symbolizer().open(arguments.file.c_str());
  if (!binary) throw Failure(arguments.file + ": " + binary.error().message);
  QueryParser parser(**binary, arguments.section);
  BatchResolver resolver(**binary);
  AnswerPrinter printer(out, isatty(STDOUT_FILENO) != 0, format, **binary);

  std::vector<Query> batch;
  const auto add = [&](std::string_view text) { batch.push_back(parser.parse(text)); };
  const auto answer_batch = [&] {
    resolver.resolve(batch, [&](const Query& query, std::span<const StoredCall> frames) {
      printer.print(query, frames);
    });
    batch.clear();
    flush_output(out);
  };

  for (const std::string& address : arguments.addresses) add(address);
  for (LineInput input; arguments.addresses.empty() && input.read(add);) {
    if (batch.size() >= max_batch_size || !input.has_more()) answer_batch();
  }
  answer_batch();
}

Command describe() {
  const auto arguments = std::make_shared<Arguments>();
  Addr2lineFormat& format = arguments->format;
  Command command{
      .name = "addr2line",
      .summary = "Name addresses in an ELF file, as GNU addr2line does",
      .options =
          {
              {"ADDRESS", "", "Hexadecimal, or symbol+offset; read from standard input if none",
               &arguments->addresses},
              {"-e,--exe", "FILE", "The program, library, object, debug file or index (a.out)",
               &arguments->file},
              {"-a,--addresses", "", "Print each address before its answer", &format.addresses},
              {"-f,--functions", "", "Print function names", &format.functions},
              {"-i,--inlines", "", "Print the callers of inlined functions too", &format.inlines},
              {"-C,--demangle", "", "Demangle C++ and Rust names", &format.demangle},
              {"-p,--pretty-print", "", "Print one line for each frame", &format.pretty},
              {"-s,--basenames", "", "Print file names without folders", &format.base_names},
              {"-j,--section", "NAME", "Take addresses as offsets in this section",
               &arguments->section},
              {"--json", "", "Print one JSON object for each address", &format.json},
              {"-R,--recurse-limit,--recursion-limit", "", "Accepted and ignored",
               &arguments->ignored_flag},
              {"-r,--no-recurse-limit,--no-recursion-limit", "", "Accepted and ignored",
               &arguments->ignored_flag},
              {"-b,--target", "NAME", "Accepted and ignored", &arguments->ignored_value},
          },
      .examples =
          {"unspool addr2line -pfiC -e ./server 0x4a1b2 main+0x1c",
           "unspool addr2line --json -e libshop.so < addresses.txt  # a batch, on all cores"},
      .run =
          [arguments] {
            write_output([&](Writer& out) { answer_all(*arguments, out); });
            return 0;
          },
      .imitates_binutils = true,
  };
  add_naming_options(command, arguments->debug_files);
  return command;
}

const Registration registration(describe);

}  // namespace
}  // namespace unspool::cli
