#pragma once

#include "cli/command.hpp"
#include "tools/profile/profile.hpp"

namespace unspool::cli {

/// The option -o of `unspool profile` and `unspool pid`.
Option profile_output_option(std::vector<std::string>& paths, std::string_view when_absent);

/// The files that a profile is to be written to.
class ProfileOutput {
 public:
  /// Throws `Failure` if one could not be written, so that no run is made in vain.
  explicit ProfileOutput(const std::vector<std::string>& paths);

  /// Writes them, and then the top functions and their names to standard error. False if any has
  /// failed, which it says; that one goes to a temporary folder if it can.
  bool write(const tools::Profile& profile) const;

 private:
  enum class Format : uint8_t { flame_graph, folded, pprof };
  struct File {
    std::string given;
    /// Without links, which may lead elsewhere by the end.
    std::string path;
    Format format;
  };

  static Format format_of(const std::string& path);

  std::vector<File> files_;
};

}  // namespace unspool::cli
