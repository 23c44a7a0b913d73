#pragma once

#include <compare>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/address.hpp"

namespace unspool::tools {

/// Whose a function is, which gives it its colour.
enum class Origin : uint8_t {
  program,
  library,
  /// The C and C++ libraries, the loader and the vDSO.
  system_library,
  interpreted,
  generated,
  /// These two are no functions: the name of a thread, and a word such as "[incomplete]".
  thread,
  mark,
};

/// Keeps each value once, and numbers them from 0.
template <class T>
class Numbered {
 public:
  uint32_t add(const T& value) {
    const auto [place, is_new] = numbers_.try_emplace(value, size());
    if (is_new) values_.push_back(&place->first);
    return place->second;
  }

  uint32_t size() const { return static_cast<uint32_t>(values_.size()); }
  const T& operator[](uint32_t number) const { return *values_[number]; }

 private:
  std::map<T, uint32_t> numbers_;
  std::vector<const T*> values_;
};

/// Named stacks with their counts, from `unspool profile` or `unspool pid`. Every format is printed
/// from this. For one thread at a time.
class Profile {
 public:
  using Number = uint32_t;
  static constexpr Number none = UINT32_MAX;

  /// All text is printable, and a name has no semicolon.
  struct Function {
    std::string name;
    std::string linkage_name;
    std::string file;
    Origin origin;

    auto operator<=>(const Function&) const = default;
  };

  /// The code of a module, where the first process that had it did.
  struct Mapping {
    std::string path;
    /// In hexadecimal.
    std::string build_id;
    AddressRange range;
    uint64_t file_offset;
    uint64_t bias;
    bool is_program;
  };

  struct Line {
    Number function;
    uint32_t line;

    auto operator<=>(const Line&) const = default;
  };

  /// What a frame stands for.
  struct Place {
    /// Inlined calls come first, innermost first.
    std::vector<Line> lines;
    Number mapping = none;
    /// The file's; 0 without a mapping.
    FileAddress address = 0;

    auto operator<=>(const Place&) const = default;
  };

  /// A stack: its innermost place, and the stack outside that, which has a lower number.
  struct Stack {
    Number parent;
    Number place;
    uint64_t samples;
  };

  Profile() = default;
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;

  /// The number of the stack that has this place inside `parent`, which may be `none`.
  Number extend(Number parent, Number place);
  /// A stack's start: the thread, and a mark if the walk has not come to the first frame.
  Number root(std::string_view thread, bool is_complete);
  void count(Number stack, uint64_t samples);

  /// The place for a name that is no function's.
  Number label(std::string_view name, Origin origin);
  /// The place that stands for frames which are left out.
  Number gap() { return label("[...]", Origin::mark); }

  /// Frees what `extend` needs, which must not be called again.
  void finish_stacks() { stack_numbers_ = decltype(stack_numbers_)(); }

  /// Set `start` and `duration`.
  void begin();
  void end();

  /// The first with its path and build ID.
  Number add(const Mapping& mapping);

  const std::vector<Mapping>& mappings() const { return mappings_; }
  const std::vector<Stack>& stacks() const { return stacks_; }
  uint64_t samples() const { return samples_; }

  Numbered<Function> functions;
  Numbered<Place> places;

  /// What was profiled, such as a command line.
  std::string title;
  /// Whether the samples go by CPU time, or else by real time.
  bool counts_cpu_time = true;
  /// All in nanoseconds: what a sample stands for, the start since 1970, and the real time taken.
  uint64_t period = 0;
  uint64_t start = 0;
  uint64_t duration = 0;
  /// How many of the samples have no stack, and how many have one that ends early, by the reason.
  uint64_t lost = 0;
  std::map<std::string, uint64_t> incomplete;
  /// What else a reader must know. Each is a printable line in lower case.
  std::vector<std::string> notes;

 private:
  std::vector<Mapping> mappings_;
  std::map<std::pair<std::string, std::string>, Number> mapping_numbers_;
  std::vector<Stack> stacks_;
  /// By parent and place.
  std::unordered_map<uint64_t, Number> stack_numbers_;
  uint64_t samples_ = 0;
};

/// Text from input as `Writer::printable` has it, and at most 4,095 bytes of it.
std::string printable(std::string_view text);

/// Printable text of at most `size` bytes, which is at least 2. It ends in ".." if it is cut.
std::string shortened(std::string_view text, size_t size);

/// Makes printable text a function's name: folded stacks have no way to quote their separator.
std::string as_name(std::string_view text);

}  // namespace unspool::tools
