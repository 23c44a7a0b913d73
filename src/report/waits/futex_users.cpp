#include "report/waits/futex_users.hpp"

#include "base/text.hpp"

namespace unspool::report {
namespace {

using User = FutexUsers::User;

/// From the system call to the function that the program has called.
constexpr size_t most_inner_frames = 6;

bool is_glibc(const process::Module& module) {
  const std::string_view name = base_name(module.path);
  return name.starts_with("libc.so.6") || name.starts_with("libc-2.") ||
         name.starts_with("libpthread");
}

std::optional<User> user_named(std::string_view name) {
  if (name == "syscall") return User::other;
  name = drop_chars(name, name.find_first_not_of('_'));
  // A barrier's count may look like the ID of a thread that is being joined.
  if (name.starts_with("pthread_barrier_")) return User::other;
  if (name.starts_with("pthread_mutex_")) return User::mutex;
  if (name.starts_with("pthread_cond_")) return User::condition;
  if (name.starts_with("pthread_rwlock_"))
    return name.find("wrlock") != name.npos ? User::write_lock : User::read_lock;
  for (const std::string_view start :
       {"pthread_", "lll_", "futex_abstimed", "futex_lock_pi", "syscall_cancel"}) {
    if (name.starts_with(start)) return User::glibc;
  }
  return std::nullopt;
}

}  // namespace

FutexUsers::FutexUsers(process::ModuleSet& modules)
    : modules_(modules), is_glibc_shared_(std::ranges::any_of(modules.modules(), is_glibc)) {}

void FutexUsers::read_symbols(size_t module) {
  module_ = module;
  has_symbols_ = false;
  functions_.clear();
  modules_.for_each_symbol(module, [this](std::string_view name, AddressRange code) {
    has_symbols_ = true;
    const std::optional<User> user = user_named(name);
    return !user || functions_.push_back({code, *user});
  });
}

FutexUsers::User FutexUsers::of(unwind::Trace trace) {
  const std::optional<size_t> module =
      trace.empty() ? std::nullopt : modules_.index_at(trace[0].address.for_lookup());
  if (!module || (is_glibc_shared_ && !is_glibc(modules_.modules()[*module]))) return User::other;
  if (module != module_) read_symbols(*module);
  for (size_t depth = 0; depth < std::min(trace.size(), most_inner_frames); ++depth) {
    const Address address = trace[depth].address.for_lookup();
    const Function* function = std::ranges::find_if(
        functions_, [address](const Function& one) { return one.code.contains(address); });
    if (function == functions_.end()) {
      if (depth == 0 && !is_glibc_shared_ && has_symbols_) return User::other;
      if (modules_.index_at(address) != module) break;
    } else if (function->user != User::glibc) {
      return function->user;
    }
  }
  return User::glibc;
}

}  // namespace unspool::report
