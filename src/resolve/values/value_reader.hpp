#pragma once

#include "base/concurrent_map.hpp"
#include "base/page_vector.hpp"
#include "base/run_guarded.hpp"
#include "base/writer.hpp"
#include "resolve/values/frame_inputs.hpp"
#include "symbolize/symbolizer.hpp"

namespace unspool::resolve {

/// A variable of one call, in text that is safe for a terminal.
struct Value {
  std::string_view name;
  bool is_argument = false;
  /// Empty if there is a `problem`, which says why.
  std::string_view text;
  std::string_view problem;
  /// Of an argument that is lost: what the caller passed, if that is known.
  std::string_view on_entry;

  /// Writes what follows "name=".
  void print(Writer& out) const;
};

/// Which call of a stack is meant.
struct CallPlace {
  /// The index in the trace.
  size_t frame;
  /// As in `ShownCall`.
  size_t hop;
  size_t depth;
  /// The line that it has reached; 0 if unknown.
  uint32_t line;
};

/// The part of a `ModuleResolver` that reads variables and names data. Its text is copied, as that
/// one's is. Signal-safe; for one thread at a time.
class ValueReader {
 public:
  /// Of one value, and of all that one call has.
  static constexpr size_t max_value_size = 1024;
  static constexpr size_t max_text_size = size_t{64} << 10;

  ValueReader(ModuleResolver& resolver, symbolize::Symbolizer& symbolizer, TailCalls& tail_calls,
              const ValueSource& source, RunGuarded run_guarded)
      : context_{resolver, source, {tail_calls, source.architecture}},
        symbolizer_(symbolizer),
        run_guarded_(run_guarded) {}

  using StackAt = FunctionRef<Stack(size_t index)>;

  /// The values of a call that `count` stacks with the same trace have. One that differs between
  /// them lists the first few. They are valid until the next call.
  Result<std::span<const Value>> read(const CallPlace& place, size_t count, StackAt stack_at);

  /// The function or variable that an address points at, as in "table+8"; else empty.
  std::string_view symbol_at(Address address);

  /// What the source calls the lock at an address, as in "bank.accounts[2].mutex"; else empty.
  /// `user` is a stack that waits for it, and `holder` the one that it lies on, if any.
  std::string_view name_of_lock(Address address, const Stack& user, const Stack& holder);

 private:
  using Variables = std::span<const symbolize::Variable>;

  Result<Variables> variables_at(const FrameInputs& frame, size_t depth, bool with_locals);
  Status read_all(const CallPlace& place, size_t count, StackAt stack_at);
  /// The text is in `buffer`.
  Value read_one(const symbolize::Variable& variable, FrameInputs& frame, const Stack& stack,
                 StringWriter& buffer);
  Value read_in_all(const symbolize::Variable& variable, FrameInputs& frame, size_t count,
                    StackAt stack_at, StringWriter& buffer);
  std::string_view keep_for_now(std::string_view text);

  /// These are not guarded.
  Result<symbolize::Symbol> find_symbol(Address address);
  std::string_view describe_symbol(Address address);
  bool name_global(Writer& out, Address address, const Stack& user);
  void name_local(Writer& out, Address address, const Stack& holder);

  ValueContext context_;
  symbolize::Symbolizer& symbolizer_;
  RunGuarded run_guarded_;
  /// By a hash of the scope and the address.
  ConcurrentMap<Variables, 6> variables_;
  ConcurrentMap<std::string_view> symbols_;
  ConcurrentMap<std::string_view> locks_;
  /// These are of the last call. Only the capacity of the text is used.
  PageVector<Value> values_;
  PageVector<char> text_;
  size_t text_size_ = 0;
};

}  // namespace unspool::resolve
