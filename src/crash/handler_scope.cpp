#include "crash/handler_scope.hpp"

#include "arch/thread_pointer.hpp"
#include "process/local/thread_stack.hpp"

namespace unspool::crash {
namespace {

std::atomic<Address> lent_pointer;
/// From a thread pointer to our variables.
std::atomic<uint64_t> storage_offset;

bool is_unusable(Address pointer) {
  return is_unmapped(pointer) || is_unmapped(pointer + storage_offset);
}

/// Out of line, so that the variable's address is not worked out too early.
[[gnu::noinline]] void swap_stack_bounds(Address (&words)[3]) {
  words[0] = process::thread_stack.known_size.exchange(words[0]);
  words[1] = process::thread_stack.floor.exchange(words[1]);
  words[2] = process::thread_stack.top.exchange(words[2]);
}

}  // namespace

HandlerScope::HandlerScope() {
  if (const std::optional<Address> own = arch::thread_pointer()) {
    pointer_ = own_pointer_ = *own;
    if (is_unusable(pointer_) && !is_unusable(lent_pointer)) {
      arch::set_thread_pointer(pointer_ = lent_pointer);
    }
    if (arch::thread_block_points_to_itself) {
      first_word_ = std::exchange(*to_pointer<Address>(pointer_), pointer_);
    }
  }
  // A stack of no size, which cannot grow.
  stack_words_[1] = UINT64_MAX;
  stack_words_[2] = sys::min_page_size;
  swap_stack_bounds(stack_words_);
}

HandlerScope::~HandlerScope() {
  swap_stack_bounds(stack_words_);
  if (pointer_ != 0 && arch::thread_block_points_to_itself) {
    *to_pointer<Address>(pointer_) = first_word_;
  }
  if (pointer_ != own_pointer_) arch::set_thread_pointer(own_pointer_);
}

void HandlerScope::lend_storage() {
  const Address pointer = arch::thread_pointer_of_sound_thread();
  storage_offset = to_address(&process::thread_stack) - pointer;
  lent_pointer = pointer;
}

}  // namespace unspool::crash
