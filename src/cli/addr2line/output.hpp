#pragma once

#include "base/writer.hpp"
#include "cli/addr2line/batch.hpp"

namespace unspool::cli {

/// What the command's flags ask to be printed, and how.
struct Addr2lineFormat {
  bool addresses = false;
  bool functions = false;
  bool inlines = false;
  bool demangle = false;
  bool pretty = false;
  bool base_names = false;
  bool json = false;
};

/// Prints answers as GNU addr2line does, or as one JSON object a line.
class AnswerPrinter {
 public:
  AnswerPrinter(Writer& out, bool is_terminal, const Addr2lineFormat& format,
                symbolize::Binary& binary)
      : out_(out), is_terminal_(is_terminal), format_(format), binary_(binary) {}

  void print(const Query& query, std::span<const StoredCall> frames);

 private:
  void print_json(const Query& query, std::span<const StoredCall> frames);
  void print_frame(const Query& query, const StoredCall& frame, uint32_t discriminator);
  void print_name(std::string_view name);
  std::string_view shown_path(std::string_view path) const;

  Writer& out_;
  bool is_terminal_;
  Addr2lineFormat format_;
  symbolize::Binary& binary_;
};

}  // namespace unspool::cli
