#include "report/print.hpp"

#include <unspool/unspool.h>

#include "api/sized_struct.hpp"
#include "api/translate.hpp"
#include "api/walks.hpp"
#include "resolve/local_resolver.hpp"
#include "unwind/fast/capture.hpp"

namespace unspool {
namespace {

/// Small, since the caller may be on a small alternate stack.
constexpr size_t buffer_size = 256;

class CallbackWriter final : public Writer {
 public:
  CallbackWriter(unspool_text_callback callback, void* context, std::span<char> buffer)
      : Writer(buffer), callback_(callback), context_(context) {}

 private:
  Status drain(std::string_view chars) override {
    const int answer = callback_(chars.data(), chars.size(), context_);
    return answer == 0 ? Status() : Error{ErrorKind::system, "the callback refused", answer};
  }

  unspool_text_callback callback_;
  void* context_;
};

int print(Writer& out, std::span<const uintptr_t> addresses, const unspool_walk* walk,
          const unspool_print_options* given, bool color) {
  using Options = unspool_print_options;
  constexpr uint64_t known_flags =
      UNSPOOL_PRINT_FOLD | UNSPOOL_PRINT_SHORT_NAMES | UNSPOOL_PRINT_BASE_NAMES;
  const Result<Options> options =
      api::read_sized(given, &Options::flags, &Options::filter, &Options::filter_context);
  if (!options || (options->flags & ~known_flags) != 0) return EINVAL;
  const auto has = [&](uint64_t flag) { return (options->flags & flag) != 0; };
  const auto ask_user = [&](const resolve::ShownCall& shown) {
    const unspool_frame frame = api::to_public(shown);
    return options->filter(&frame, options->filter_context) != 0;
  };
  const report::CallFilter filter = ask_user;

  const size_t first_guess = addresses.size() - (walk != nullptr ? walk->guessed : 0);
  const auto entry_at = [&](size_t index) {
    return unwind::TraceEntry{
        unwind::last_address(addresses.first(index + 1), api::first_kind_of(walk)),
        index == first_guess};
  };
  const unspool_stop stop = walk != nullptr ? walk->stop : UNSPOOL_STOP_END_OF_STACK;
  resolve::LocalResolver resolver;
  report::print_trace(out, resolver, addresses.size(), entry_at,
                      {static_cast<unwind::StopReason>(stop),
                       {color, has(UNSPOOL_PRINT_SHORT_NAMES), has(UNSPOOL_PRINT_BASE_NAMES)},
                       has(UNSPOOL_PRINT_FOLD),
                       options->filter != nullptr ? &filter : nullptr});
  return out.flush().error().code;
}

}  // namespace
}  // namespace unspool

int unspool_print_with(int descriptor, const uintptr_t* addresses, size_t count,
                       const unspool_walk* walk, const unspool_print_options* options) {
  char buffer[unspool::buffer_size];
  unspool::DescriptorWriter out(descriptor, buffer);
  return unspool::print(out, {addresses, count}, walk, options,
                        unspool::report::wants_color(descriptor));
}

int unspool_format_with(const uintptr_t* addresses, size_t count, const unspool_walk* walk,
                        const unspool_print_options* options, unspool_text_callback callback,
                        void* context) {
  char buffer[unspool::buffer_size];
  unspool::CallbackWriter out(callback, context, buffer);
  return unspool::print(out, {addresses, count}, walk, options, false);
}

int unspool_print(int descriptor, const uintptr_t* addresses, size_t count,
                  const unspool_walk* walk) {
  return unspool_print_with(descriptor, addresses, count, walk, nullptr);
}

int unspool_format(const uintptr_t* addresses, size_t count, const unspool_walk* walk,
                   unspool_text_callback callback, void* context) {
  return unspool_format_with(addresses, count, walk, nullptr, callback, context);
}
