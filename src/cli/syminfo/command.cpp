// unspool syminfo. It reads through the engine's ELF view and patches bytes, so that no libelf
// symbol is in the program to collide with the libelf that libdebuginfod brings.

#include "cli/command.hpp"
#include "cli/replace_file.hpp"

#include <fmt/ranges.h>

#include <memory>

#include "base/mapped_file.hpp"
#include "base/writer.hpp"
#include "cli/syminfo/names.hpp"
#include "cli/syminfo/table.hpp"
#include "tools/formatted.hpp"

namespace unspool::cli::syminfo {
namespace {

struct Arguments {
  std::string file;
  bool json = false;
  // Lists, so that a repeated or empty value is noticed rather than dropped.
  std::vector<std::string> symbol;
  std::vector<std::string> bound_to;
  std::vector<std::string> flags;
};

/// The library, or else the keyword; empty if the value is neither.
std::string_view binding_of(const Table& table, size_t index) {
  const std::string_view library = table.library(index);
  return library.empty() ? binding_name(table.record(index).bound_to) : library;
}

/// The records from `first` up to `end`.
struct Selection {
  const Table* table = nullptr;
  size_t first = 0;
  size_t end = 0;
};

void print_text(Writer& out, const Selection& selection) {
  const auto column = [&](std::string_view text, size_t width) {
    out.printable(text).text(std::string(width - std::min(width, text.size()) + 2, ' '));
  };
  const auto row = [&](std::string_view index, std::string_view flags, std::string_view binding,
                       std::string_view symbol) {
    out.text(formatted("{:>5}  ", index));
    column(flags, 20);
    column(binding, 20);
    out.printable(symbol.empty() ? "-" : symbol).character('\n');
  };
  row("Index", "Flags", "Bound to", "Symbol");
  for (size_t index = selection.first; index < selection.end; ++index) {
    const Record record = selection.table->record(index);
    const std::string_view binding = binding_of(*selection.table, index);
    const std::string unnamed = record.is_blank() ? "-" : std::to_string(record.bound_to);
    row(std::to_string(index),
        record.flags == 0 ? "-" : formatted("{}", fmt::join(flag_names(record.flags), ",")),
        binding.empty() ? unnamed : binding, selection.table->symbol(index));
  }
}

void print_json(Writer& out, const std::string& file, const Selection& selection) {
  out.text("{\"file\": ").json_string(file).text(", \"has_section\": ");
  out.text(selection.table != nullptr ? "true" : "false").text(", \"records\": [");
  for (size_t index = selection.first; index < selection.end; ++index) {
    const Record record = selection.table->record(index);
    out.text(index == selection.first ? "\n" : ",\n").text("  {\"index\": ").decimal(index);
    out.text(", \"symbol\": ").json_string(selection.table->symbol(index));
    const std::string_view binding = binding_of(*selection.table, index);
    out.text(", \"bound_to\": ");
    binding.empty() ? out.text("null") : out.json_string(binding);
    out.text(", \"flags\": [");
    const char* separator = "";
    for (const std::string& name : flag_names(record.flags)) {
      out.text(std::exchange(separator, ", ")).json_string(name);
    }
    out.text("], \"si_boundto\": ").decimal(record.bound_to);
    out.text(", \"si_flags\": ").decimal(record.flags).character('}');
  }
  out.text(selection.first == selection.end ? "]}\n" : "\n]}\n");
}

/// Returns the index of the record that it changed.
size_t change(const Arguments& arguments, const Table& table, Bytes file) {
  const size_t index = table.index_of(arguments.symbol[0]);
  Record record = table.record(index);
  if (!arguments.bound_to.empty()) record.bound_to = table.parse_binding(arguments.bound_to[0]);
  if (!arguments.flags.empty()) record.flags = parse_flags(arguments.flags[0]);
  if (!arguments.bound_to.empty() && record.is_blank()) {
    warn("a record with binding 0 and no flags counts as blank: give --flags too");
  }
  const std::string encoded = table.encode(record);
  const uint64_t offset = table.file_offset(index);
  replace_file(arguments.file, {as_text(file.first(offset)), encoded,
                                as_text(file.subspan(offset + encoded.size()))});
  return index;
}

template <class T>
T value_of(Result<T> result) {
  if (!result) throw Failure(result.error().message);
  return std::move(*result);
}

void process(const Arguments& arguments, Writer& out) {
  MappedFile file;
  std::optional<Table> table;
  const auto open = [&] {
    file = value_of(MappedFile::open(arguments.file.c_str()));
    table = Table::find(value_of(elf::Image::parse(file.bytes())));
    return table ? Selection{&*table, 0, table->size()} : Selection{};
  };
  Selection selection = open();
  if (!arguments.symbol.empty()) {
    if (!table) throw Failure("no syminfo section");
    const size_t index = change(arguments, *table, file.bytes());
    selection = open();  // What is shown is what the file now has.
    selection.end = std::min(selection.end, index + 1);
    selection.first = std::min(selection.end, index);
  }
  if (arguments.json) {
    print_json(out, arguments.file, selection);
  } else if (table) {
    print_text(out, selection);
  } else {
    out.printable(arguments.file).text(": no syminfo section\n");
  }
}

void require_one_value(const std::string& option, const std::vector<std::string>& values) {
  if (values.size() > 1) throw Failure(option + " can be given only once", exit_usage);
  if (!values.empty() && values[0].empty()) throw Failure(option + " needs a value", exit_usage);
}

int run(const Arguments& arguments) {
  require_one_value("--set", arguments.symbol);
  require_one_value("--bound-to", arguments.bound_to);
  require_one_value("--flags", arguments.flags);
  const bool has_change = !arguments.bound_to.empty() || !arguments.flags.empty();
  if (has_change == arguments.symbol.empty()) {
    throw Failure(has_change ? "--bound-to and --flags need --set SYMBOL"
                             : "--set needs --bound-to or --flags",
                  exit_usage);
  }
  write_output([&](Writer& out) {
    try {
      process(arguments, out);
    } catch (const Failure& failure) {
      throw Failure(arguments.file + ": " + failure.what(), failure.status);
    }
  });
  return 0;
}

Command describe() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "syminfo",
      .summary = "List or change how an ELF file's symbols are bound",
      .options =
          {{"FILE", "", "An ELF file with an SHT_SUNW_syminfo section", &arguments->file, true},
           {"--json", "", "Print JSON", &arguments->json},
           {"--set", "SYMBOL", "Change the record of this symbol, or of #INDEX",
            &arguments->symbol},
           {"--bound-to", "LIBRARY", "A needed library, self, parent, none, extern or a number",
            &arguments->bound_to},
           {"--flags", "FLAGS", "Names or numbers with commas, such as direct,lazyload; or none",
            &arguments->flags}},
      .examples = {"unspool syminfo libshop.so  # list all records",
                   "unspool syminfo libshop.so --set cos --bound-to libm.so.2 --flags direct"},
      .run = [arguments] { return run(*arguments); },
  };
}

const Registration registration(describe);

}  // namespace
}  // namespace unspool::cli::syminfo
